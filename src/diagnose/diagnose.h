/* Saying where a wrong output is wrong, and why. */
#ifndef REFOPS_DIAGNOSE_DIAGNOSE_H
#define REFOPS_DIAGNOSE_DIAGNOSE_H

#include "diagnose/locate.h"

/* Texts are empty if there is nothing to say. */
struct diagnosis {
    struct location location;
    const char *cause_id; /* "flip", "bias-missing", ...; NULL unless recomputing confirmed one */
    char cause[512];      /* one line */
};

/* Its cost is bounded: a large output is sampled. It cannot fail. */
void diagnose(const struct evidence *evidence, struct diagnosis *diagnosis);

/* "where: ...", "cause: ..." and the map, as lines that start with `indent`, cut to fit.
 * Returns the length. */
size_t diagnosis_print(const struct diagnosis *diagnosis, const char *indent, char *text,
                       size_t size);

#endif
