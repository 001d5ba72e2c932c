/* A case with generated inputs, by its logical sizes. Random cases are drawn in this form, and
 * fitting and shrinking change it, because here any one number can change alone. */
#ifndef REFOPS_GENERATE_SKETCH_H
#define REFOPS_GENERATE_SKETCH_H

#include "case/spec.h"

/* Per-axis arrays are d, h, w. A sketch of rank r uses the last r, and the others are unused. */
enum { SLOT_COUNT = 3, SKETCH_LINE_SIZE = 1024 };

struct stage {
    int64_t taps[SLOT_COUNT], stride[SLOT_COUNT], dilation[SLOT_COUNT];
    int64_t pad[SLOT_COUNT], pad_end[SLOT_COUNT]; /* sketch_tidy works them out under `same` */
    refops_padding padding;
};

/* Enumerators and flags are int64_t like the sizes, so that tables can name any field.
 * As in the public structs, 0 or "" is the default. */
struct sketch {
    refops_op op;
    int64_t rank;
    int64_t batch, groups, group_channels, group_out_channels; /* pooling has one group */
    int64_t size[SLOT_COUNT];
    struct stage conv, pool;
    struct shape a, b; /* of an elemwise */

    char layout[LAYOUT_NAME_SIZE], dst_layout[LAYOUT_NAME_SIZE], filter_layout[LAYOUT_NAME_SIZE];
    int64_t dtype; /* never 0 */
    int64_t filter_dtype, bias_dtype, dst_dtype, index_dtype;

    int64_t bias, residual, flip, act, fn;
    int64_t mode, ceil, index;
    refops_clamp clamp;

    int64_t src_zero, filter_zero, dst_zero, per_channel;
    float src_scale, filter_scale, dst_scale;

    int64_t ties, nan, round, requant, math;
    int64_t acc, operands, ftz, transform;
    int64_t data, seed, filter_bits;
};

struct sketch_line {
    char text[SKETCH_LINE_SIZE];
};

static inline int first_slot(const struct sketch *sketch)
{
    return SLOT_COUNT - (int)sketch->rank;
}

static inline int64_t *sketch_field(struct sketch *sketch, size_t offset)
{
    return (int64_t *)((char *)sketch + offset);
}

static inline const int64_t *sketch_read(const struct sketch *sketch, size_t offset)
{
    return (const int64_t *)((const char *)sketch + offset);
}

/* sketch.c: to and from cases. */

/* Every size 1, f32, and everything else at its default. */
struct sketch sketch_blank(refops_op op, int rank);

/* Reads no tensor data. The recipe (data, seed, filter_bits) is the default one. */
struct sketch sketch_of_problem(const struct problem *problem);

/* Adds what a problem has forgotten: the recipe, and whether padding was asked for as `same`. */
void sketch_take_recipe(struct sketch *sketch, const struct case_spec *spec);

/* Fails unless the line is a valid case. */
refops_status sketch_parse(struct sketch *sketch, const char *line, refops_error *error);

/* False if a size is no multiple of its blocks. The sketch is tidy. */
bool sketch_print(const struct sketch *sketch, struct sketch_line *line);

/* Prints the sketch, checks that it is a valid case, and gives it back as the case was read. */
bool sketch_realise(struct sketch *sketch, struct sketch_line *line);

/* sketch_geometry.c: what follows from a sketch, and keeping it valid. */

bool sketch_convolves(const struct sketch *sketch);
bool sketch_pools(const struct sketch *sketch);
bool sketch_is_integer(const struct sketch *sketch);
bool sketch_is_quantised(const struct sketch *sketch); /* a forward convolution of integers */
bool sketch_is_scaled(const struct sketch *sketch);
bool sketch_picks_maxima(const struct sketch *sketch); /* `ties` and `index` mean something */

/* With defaults filled in. */
refops_dtype sketch_filter_dtype(const struct sketch *sketch);
refops_dtype sketch_bias_dtype(const struct sketch *sketch);
refops_dtype sketch_dst_dtype(const struct sketch *sketch);
struct layout sketch_layout(const struct sketch *sketch);
struct layout sketch_dst_layout(const struct sketch *sketch);
struct layout sketch_filter_layout(const struct sketch *sketch);

int64_t stage_extent(const struct stage *stage, int slot);
void stage_same_padding(const struct stage *stage, int slot, int64_t input, refops_padding padding,
                        int64_t *begin, int64_t *end);

/* Sizes on one axis; less than 1 if a window does not fit. An absent stage changes nothing. */
int64_t sketch_conv_output(const struct sketch *sketch, int slot);
int64_t sketch_output(const struct sketch *sketch, int slot);

/* Sets the input size that gives `output`, with `spare` cells that the first stride leaves over. */
void sketch_set_output(struct sketch *sketch, int slot, int64_t output, int64_t spare);

/* Roughly what the case costs: its terms or its elements, whichever are more. Saturates. */
int64_t sketch_cost(const struct sketch *sketch);
int64_t sketch_input_elements(const struct sketch *sketch);

/* Adds axes of size 1 or drops the outermost ones, in the layouts too. */
void sketch_set_rank(struct sketch *sketch, int rank);

/* Resets what does not apply or only repeats a default, and works out `same` padding. */
void sketch_tidy(struct sketch *sketch);

/* Also grows sizes to whole blocks and to hold the windows, and trims pooling's empty windows. */
void sketch_repair(struct sketch *sketch);

#endif
