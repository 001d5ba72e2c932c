/* Random cases with whatever the tables hold, so that a new row is tested without an edit here. */
#ifndef REFOPS_TESTS_ANY_CASE_H
#define REFOPS_TESTS_ANY_CASE_H

#include "generate/sketch_case.h"

/* The case of `random` as the reference backend gets it. */
void any_random_case(uint64_t seed, int64_t index, struct sketch_line *line);

#endif
