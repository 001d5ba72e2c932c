/* What the stand-in's files share. */
#ifndef REFOPS_TESTS_MIOPEN_OBJECTS_H
#define REFOPS_TESTS_MIOPEN_OBJECTS_H

#include "stand_in.h"

/* Sizes and strides are n, c, d, h, w; a tensor of rank 4 has d of size 1. */
struct tensor {
    int dtype, rank; /* rank 0: not set yet */
    int sizes[5], strides[5];
};

/* Windows likewise have d, h, w. */
struct convolution {
    int rank, groups;
    int pad[3], stride[3], dilation[3];
};

struct problem {
    struct tensor x, w, y;
    struct convolution conv;
};

/* Stricter than MIOpen, it remembers only the last Find, which is also its whole find database. */
struct handle {
    struct problem found;
    unsigned families; /* a bit for each algorithm that Find returned */
};

enum kind { HANDLE, TENSOR, POOLING, CONVOLUTION, BUFFER };

/* Every entry point asks this first, or last if it frees. */
bool failure_is_due(void);

/* `result` is where the pointer to the zeroed object goes. */
int create_object(enum kind kind, size_t bytes, void *result);
int destroy_object(enum kind kind, void *object);
bool is_live(enum kind kind, const void *object);
bool is_set(const struct tensor *tensor);

/* Device addresses cannot be dereferenced. These give the bytes behind one, or NULL unless they
 * all lie in one buffer. */
void *device_bytes(const void *address, size_t bytes);
void *device_tensor(const struct tensor *tensor, const void *address);

/* Copies `rank` numbers to the end of `axes`, and fills those before them with `unused`. */
void set_axes(int axes[3], int rank, const int *given, int unused);

/* Visits the coordinates below `sizes` in row-major order. Start from zeros. */
bool next_position(int *at, const int *sizes, int rank);

size_t tensor_elements(const struct tensor *tensor);
float tensor_read(const struct tensor *tensor, const void *data, const int *at);
void tensor_write(const struct tensor *tensor, void *data, const int *at, float value);

#endif
