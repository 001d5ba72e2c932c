/* A call that has been checked and resolved: what everything above the plain loops works with. */
#ifndef REFOPS_OP_PROBLEM_H
#define REFOPS_OP_PROBLEM_H

#include "op/stored.h"

#define DEFAULT_MAX_BYTES ((int64_t)8 << 30)
#define DEFAULT_MAX_TERMS ((int64_t)1000000000000)

/* Checks everything that does not need tensor data, which may be NULL.
 *
 * A tensor whose shape follows from the others (dst, index, residual, dst_grad, and src_grad if
 * there is a src) is deduced if it is NULL or has rank 0; its dtype and layout are honoured if
 * set. A NULL residual or backward index is absent. Backward convolutions need the shape of their
 * output. An output's default dtype is that of the forward tensor, or i32 for integer sums. */
refops_status problem_resolve(struct problem *problem, const refops_call *call,
                              refops_error *error);

/* Fails with REFOPS_TOO_LARGE if the sums have more than max_terms terms, or if `bytes`, which
 * the caller means to allocate, is more than max_bytes. */
refops_status problem_check_limits(const struct problem *problem, int64_t bytes,
                                   refops_error *error);

/* Needed before any element is computed, and again after the inputs change. It checks that they
 * have data, and zeros in any padded block. Release is safe after any resolve that succeeded. */
refops_status problem_prepare(struct problem *problem, refops_error *error);
void problem_release(struct problem *problem);

/* NULL if the problem has no such tensor. */
const struct view *problem_view(const struct problem *problem, enum role role);
void problem_set_data(struct problem *problem, enum role role, void *data);
bool problem_writes(const struct problem *problem, enum role role);
const struct view *problem_output(const struct problem *problem);

/* The same; but what the first stage of a chain reads, or else what is stored at last. Its dtype is
 * the one that the stages round to. */
const struct view *problem_first_output(const struct problem *problem);

/* Whether the last block of any tensor is padded. */
bool problem_is_padded(const struct problem *problem);

/* What the padding of an output may hold: 0. A convolution over whole blocks multiplies its inputs
 * by the zeros of padding, so if one of them is not finite, it may also be NaN. */
struct range problem_padding_range(const struct problem *problem);

refops_geometry pool_geometry(const struct pool *pool); /* all ones for NULL */
refops_geometry problem_geometry(const struct problem *problem);
void exchange_ends(refops_geometry *geometry); /* between a convolution's and its transpose's */
int64_t problem_terms(const struct problem *problem);       /* saturates at INT64_MAX */
int64_t problem_plain_steps(const struct problem *problem); /* those, and what plain loops add */
int64_t problem_workspace_bytes(const struct problem *problem);

/* One element of the output `role`, by the plain loops. `trace` may be NULL. */
struct result problem_element(const struct problem *problem, enum role role, const int64_t *at,
                              struct trace *trace);

/* An element of the main output, before problem_stored. */
struct result problem_unstored(const struct problem *problem, const int64_t *at,
                               struct trace *trace);

/* About how many terms that goes through, padding and skipped taps included. */
int64_t problem_element_terms(const struct problem *problem);

/* Behind one element of a chain with windows may lie most of the case. This is how many of them
 * problem_element gives within `terms`; INT64_MAX for any other problem. */
int64_t problem_affordable(const struct problem *problem, int64_t terms);

/* The error for an element whose result has a fault. */
refops_status problem_fault(const struct problem *problem, const int64_t *at, enum fault fault,
                            refops_error *error);

/* Logical coordinates as users see them, without unused axes: "0,3,5,5". */
struct shape_text problem_coordinates(const struct problem *problem, const int64_t *at);

#endif
