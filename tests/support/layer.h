/* A case that a test can fill by hand, compute with the plain loops, and look into. */
#ifndef REFOPS_TESTS_LAYER_H
#define REFOPS_TESTS_LAYER_H

#include "op/resolved_call.h"
#include "verdict/verdict.h"

struct layer {
    char text[1024];
    struct resolved_call resolved;
    const refops_call *call;
    struct problem problem;
};

/* The call that a line stands for, without tensor data. */
void layer_read(struct resolved_call *out, const char *text);

/* Every tensor starts as zeros. Fails the test if the case is refused. */
__attribute__((format(printf, 2, 3))) void layer_open(struct layer *layer, const char *format, ...);
void layer_close(struct layer *layer);

/* Values are numbered in logical row-major order: N,C,D,H,W or O,I,D,H,W. */
int64_t layer_count(const struct layer *layer, enum role role);
double layer_get(const struct layer *layer, enum role role, int64_t position);
void layer_put(const struct layer *layer, enum role role, int64_t position, double value);

/* From text such as "1 -inf 0x1p-3 nan", which repeats until the tensor is full. */
void layer_set(const struct layer *layer, enum role role, const char *values);

/* Fills every input with hostile_value. */
void layer_fill(const struct layer *layer, uint64_t *seed, int kind);

/* By the plain loops, into the call's outputs. */
refops_status call_compute(const refops_call *call, refops_error *error);
void layer_compute(const struct layer *layer);

/* What the plain loops accept for one element of the main output. */
struct range layer_range(struct layer *layer, int64_t position);

/* Computes, and asserts that the output is `values`, signs of zero included. */
void layer_expect(const struct layer *layer, enum role role, const char *values);

/* Values and intervals by the plain loops, for a prepared problem. */
struct expected layer_expected(const struct problem *problem);
void layer_free_expected(struct expected *expected);

/* The verdict on a kernel that gave `values`; other outputs hold the reference. */
refops_status layer_verdict(const struct layer *layer, enum role role, const char *values);

/* Each activation of the table in turn, but for clamp, which is one only by name. */
refops_fn some_activation(int round);

/* A geometry that every operator takes: spatial sizes such as "5x4", and keys such as
 * "stride=1x2 dilation=2x1 pad=0x1 pad_end=1x1". */
struct random_window {
    char image[64], taps[64], keys[256];
};
struct random_window random_window(uint64_t *seed, int spatial_rank);

#endif
