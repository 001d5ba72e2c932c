/* Shrinking any case: a chain loses stages, and its first operator shrinks as it would alone. */
#ifndef REFOPS_SUITE_SHRINK_CHAIN_H
#define REFOPS_SUITE_SHRINK_CHAIN_H

#include "suite/shrink.h"

/* As shrink_case, which it calls. */
bool shrink_chain(const char *line, const struct problem *problem, const struct shrinker *shrinker,
                  struct shrunk *shrunk);

#endif
