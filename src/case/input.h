/* One tensor or per-channel array of a case, on its way from its source into memory. */
#ifndef REFOPS_CASE_INPUT_H
#define REFOPS_CASE_INPUT_H

#include "case/data.h"
#include "io/tensor_file.h"

enum origin { ORIGIN_NONE, ORIGIN_GENERATED, ORIGIN_FILE, ORIGIN_CALLER, ORIGIN_CONSTANT };

struct case_input {
    enum origin origin;
    struct tensor_file file;    /* its path is set again before each read: a case may move */
    refops_tensor caller;       /* as it was bound, but without its layout */
    const struct dtype *stored; /* in the file or the caller's memory; NULL if it does not say */
    refops_tensor tensor;       /* what the problem is given; of rank 0 if that deduces it */
    float constant;             /* the data of ORIGIN_CONSTANT */
    bool map;
    struct buffer buffer; /* what the case owns */
};

/* case_data's inputs: the tensors by role, then the per-channel arrays. */
enum { INPUT_COUNT = ROLE_COUNT + CHANNEL_KEY_COUNT };

static inline struct case_input *channel_input(const struct case_data *data, enum key key)
{
    return &data->inputs[ROLE_COUNT + (key - KEY_FILTER_SCALE)];
}

/* input.c. Messages start with `name`. */

/* Finds the origin, stored type and shape. Either of `source` and `bound` may be NULL. */
refops_status input_open(struct case_input *input, const char *name, const struct source *source,
                         const refops_tensor *bound, refops_error *error);

/* Sets the dtype that it is to have. This is when a raw file's size is checked. */
refops_status input_set_type(struct case_input *input, const char *name, const struct dtype *type,
                             refops_error *error);

/* Whether it is used where it lies, so that loading allocates nothing. */
bool input_stays_put(const struct case_input *input);

/* Reads a file, or converts the caller's tensor if need be, and sets tensor.data. */
refops_status input_read(struct case_input *input, const char *name, const char *path,
                         refops_error *error);

/* types.c: settles the dtype of every tensor. */
refops_status plan_types(struct case_data *data, refops_error *error);

/* params.c: fills the parameter structs from the keys, and resolves data->problem. */
refops_status plan_problem(struct case_data *data, const refops_options *run, int spatial_rank,
                           refops_error *error);

/* channels.c: reads or makes one per-channel array. `bound` may be NULL. */
refops_status plan_channel_array(struct case_data *data, enum key key, const refops_tensor *bound,
                                 int64_t channels, refops_error *error);

#endif
