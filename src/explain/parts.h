/* The parts of a story that one call tells. */
#ifndef REFOPS_EXPLAIN_PARTS_H
#define REFOPS_EXPLAIN_PARTS_H

#include "explain/story.h"

/* The operator's formula, with the element's numbers put in. False for an operator that has none
 * here. It gets its summary, and its window and terms must not be told as another operator's. */
bool tell_formula(const struct story *story);

/* The window, drawn on the input: the cells that the trace shows the loop to have read. */
void tell_window(const struct story *story);

/* Why a floating-point sum's interval is as wide as it is. docs/reference/numerics.md has the
 * formula. */
void tell_width(const struct story *story, const struct dtype *type, const struct sum_facts *facts);

/* scales.c: how scales make a sum a real value, and how the last f32 result is stored. */
void tell_scaled_sum(const struct story *story, const struct sum_facts *facts);
struct result tell_store(const struct story *story, struct result last);

/* The element of each stage that a chain's story goes through; [0] is the first operator's. */
typedef int64_t chain_path[REFOPS_MAX_STAGES + 1][REFOPS_MAX_RANK];
void find_chain_path(const struct story *story, chain_path path);
struct result tell_chain(const struct story *story, chain_path path);

/* The reference, and where the kernel's result lies. */
void tell_outcome(const struct story *story, struct result result);

#endif
