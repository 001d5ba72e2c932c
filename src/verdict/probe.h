/* Looking into the convolution sums behind one output element, by the plain loop's trace. */
#ifndef REFOPS_VERDICT_PROBE_H
#define REFOPS_VERDICT_PROBE_H

#include "numeric/likely.h"
#include "op/problem.h"

struct probe {
    struct trace trace; /* first, so that the trace leads back to its probe */
    const struct problem *problem;
    struct factors *products;
    struct lean_bins *bins;
    /* NULL, or a quicker way to the terms and facts of the sum at `at`. False if it declines. */
    bool (*shortcut)(struct probe *probe);
    /* Of the sum that was read last. */
    int64_t at[REFOPS_MAX_RANK];
    struct terms terms;
    struct sum_facts facts;
};

/* Whether the problem's output comes from floating-point convolution sums. */
bool probe_applies(const struct problem *problem);

/* Close is safe after a failure. */
refops_status probe_open(struct probe *probe, const struct problem *problem, refops_error *error);
void probe_close(struct probe *probe);

/* An element has one sum, or one for each tap of its window. If a chain has several windows, the
 * probe does not reach its output: its elements are then the first operator's. */
bool probe_reaches_output(const struct problem *problem);
int64_t probe_sums(const struct problem *problem);
int64_t probe_terms(const struct problem *problem); /* of all behind one output; it saturates */

/* Reads sum number `sum` of the element at `at`. False if that tap is padding. */
bool probe_read(struct probe *probe, const int64_t *at, int64_t sum);

/* Whether the sum that was read is a number, and is judged. */
bool probe_is_finite(const struct probe *probe);

/* The element, with each sum's E replaced by `cap` if that is less, or by the largest E* among
 * them. */
struct result probe_capped_result(const struct problem *problem, const int64_t *at, double cap);
struct result probe_likely_result(struct probe *probe, const int64_t *at);

/* Takes sums through the later stages without rounding, to see what a change in them does to the
 * output. Start from {0}, add each of the element's sums as it is read, and finish. */
struct unrounded {
    double value;
    bool started;
};

void unrounded_add(struct unrounded *output, const struct probe *probe, double sum);
double unrounded_finish(const struct unrounded *output, const struct problem *problem,
                        const int64_t *at);

#endif
