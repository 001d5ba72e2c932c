/* A tensor seen by logical coordinates, whatever its dtype, layout and strides. */
#ifndef REFOPS_CORE_VIEW_H
#define REFOPS_CORE_VIEW_H

#include "core/dtype.h"
#include "core/layout.h"
#include "core/role.h"

/* A stored axis that holds part of a logical one: index = coordinate / divisor % size. */
struct view_part {
    int axis;
    int64_t divisor, size, stride;
    int64_t period; /* if not 0, the coordinate counts modulo this: each group's o is padded */
};

static inline int64_t view_part_offset(const struct view_part *part, int64_t coordinate)
{
    const int64_t within = part->period ? coordinate % part->period : coordinate;
    return within / part->divisor % part->size * part->stride;
}

/* A view is plain data and may be copied. One that is all zero is absent. */
struct view {
    enum role role;
    const struct dtype *type;
    void *data;

    /* As stored. */
    struct layout layout;
    struct shape stored;
    int64_t stored_stride[REFOPS_MAX_RANK];
    int64_t filled[CHANNEL_LETTERS]; /* a letter's size, if its last block is padded; else 0 */

    /* Logical: 5 axes with a layout, 1 for a bias, the stored ones for an elemwise tensor. */
    struct shape dims;
    int64_t stride[REFOPS_MAX_RANK]; /* 0 for an axis that is stored in parts */
    int part_count;
    struct view_part parts[REFOPS_MAX_RANK];

    /* What read_at subtracts: `zeros` by output channel if there are any, else `zero`. */
    int32_t zero;
    const int32_t *zeros;
    int64_t group_rows; /* of a transposed filter: how many first coordinates make a group */

    refops_pad_mode pad_mode; /* what read_padded finds outside the image */
};

static inline bool view_present(const struct view *view)
{
    return view->type != NULL;
}

static inline bool view_is_padded(const struct view *view)
{
    return view->filled[LETTER_G] || view->filled[LETTER_O] || view->filled[LETTER_C];
}

/* Whether the stored axis belongs to a letter whose last block is padded. */
bool view_pads_axis(const struct view *view, int stored_axis);

/* These check a caller's tensor and make its view. None reads the data, which may be NULL. */

/* A tensor without a layout: its logical axes are its stored ones. */
refops_status view_of_array(struct view *view, enum role role, const refops_tensor *tensor,
                            refops_error *error);

/* `count` values in row-major order on one logical axis. */
refops_status view_of_vector(struct view *view, enum role role, const refops_tensor *tensor,
                             int64_t count, refops_error *error);

/* Channels first unless the tensor says otherwise. */
refops_status view_of_image(struct view *view, enum role role, const refops_tensor *tensor,
                            refops_error *error);

refops_status view_of_filter(struct view *view, enum role role, const refops_tensor *tensor,
                             const struct layout *image_layout, bool transposed,
                             refops_error *error);

/* Says that the letter has only `size` channels, and that the rest of its last block is padding.
 * 0 changes nothing. Fails, naming `key`, if so many would be stored in another shape. */
refops_status view_fill(struct view *view, char letter, int64_t size, const char *key,
                        refops_error *error);

/* An image whose logical sizes follow from the other tensors. If `tensor` is NULL or of rank 0
 * its shape is deduced, else checked. `dtype` and `layout` are its defaults. */
refops_status view_of_deduced(struct view *view, enum role role, const refops_tensor *tensor,
                              const struct shape *dims, refops_dtype dtype,
                              const struct layout *layout, refops_error *error);

/* Another tensor with the logical sizes of `model`, whose dtype and layout are its defaults. */
refops_status view_of_twin(struct view *view, const refops_tensor *tensor, const struct view *model,
                           refops_error *error);

/* Fails unless the view is absent or has a dtype that operators compute in, and is an integer
 * type just if `model`'s is. */
refops_status view_check_dtype(const struct view *view, const struct view *model,
                               refops_error *error);

static inline int32_t view_zero(const struct view *view, int64_t channel)
{
    return view->zeros ? view->zeros[channel] : view->zero;
}

/* Fails, naming `key`, unless a zero point is a value of the view's dtype. */
refops_status view_check_zero(const struct view *view, const char *key, int32_t zero,
                              refops_error *error);

/* The same dtype, layout and shape, densely stored at `data`. */
struct view view_dense_like(const struct view *model, void *data);

/* The view itself or, for a packed type, a vector of its bytes. */
struct view view_addressable(const struct view *dense);

/* An array as it lines up with `model`'s stored shape, from the last axis: with that layout, and
 * with axes of size 1 put in front. Each size must be the model's or 1. */
struct view view_aligned(const struct view *array, const struct view *model);

/* The same, repeated to the model's sizes. */
struct view view_broadcast(const struct view *array, const struct view *model);

/* Its `layout` points into the view. */
refops_tensor view_tensor(const struct view *view);

/* The groups on a filter's g axis and its blocks; 0 if it has none. */
int64_t view_groups(const struct view *view);

int64_t view_count(const struct view *view);        /* of logical elements */
int64_t view_stored_count(const struct view *view); /* with the padding of a last block */
int64_t view_dense_bytes(const struct view *view);
bool view_is_dense(const struct view *view);

/* Whether `view` is dense too, with the layout and stored shape of `dense`. */
bool view_is_laid_like(const struct view *view, const struct view *dense);

/* Whether each element of one lies just where the same element of the other does. */
bool view_same_elements(const struct view *a, const struct view *b);

#endif
