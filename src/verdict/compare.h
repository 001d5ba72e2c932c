/* Holding elements to their intervals, and counting the outcome. */
#ifndef REFOPS_VERDICT_COMPARE_H
#define REFOPS_VERDICT_COMPARE_H

#include "verdict/outputs.h"

/* Whether `element` is acceptable; its distance is not read. */
bool compare_accepts(const struct problem *problem, int output, bool bits,
                     const struct wrong_element *element);

/* The stored reference, interval and result at `at`. */
struct wrong_element compare_fetch(const struct expected_output *expected, const struct view *got,
                                   const int64_t *at);

void compare_count_wrong(struct wrong_element *element, struct output_verdict *counts);

/* Counts the element, and returns whether it is right. */
bool compare_element(const struct problem *problem, int output, bool bits,
                     struct wrong_element *element, struct output_verdict *counts);

/* Adds the counts and the worst of other elements. */
void compare_merge(struct output_verdict *counts, const struct output_verdict *more);

/* Counts into verdict->outputs[output]. */
void compare_output(const struct problem *problem, int output,
                    const struct expected_output *expected, const struct view *got,
                    struct verdict *verdict);

/* Fails unless the plain loops give the value and interval of each wrong element that was kept.
 * Of a chain with windows, they try only as many as take a few seconds. */
refops_status compare_confirm(const struct problem *problem, const struct output_verdict *verdict,
                              bool bits, refops_error *error);

/* The logical coordinates of the element at `offset` in a dense view. */
void locate_offset(const struct view *dense, int64_t offset, int64_t *at);

#endif
