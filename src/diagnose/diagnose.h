/* Saying where a wrong output is wrong, and why. */
#ifndef REFOPS_DIAGNOSE_DIAGNOSE_H
#define REFOPS_DIAGNOSE_DIAGNOSE_H

#include "op/problem.h"

/* An output that was judged wrong. */
struct evidence {
    const struct problem *problem; /* prepared, with its inputs */
    const struct view *got;        /* its role says which output it is */
    const struct view *lo, *hi;    /* the interval if it is at hand, else NULL */
    /* What the output held before the run, as a view like `got`; NULL if that is not known. */
    const struct view *before;
};

/* Texts are empty if there is nothing to say. */
struct diagnosis {
    char where[512];      /* one line: "only at the border; only in the last 3 of 19 channels" */
    char map[1024];       /* a heading and a picture of one plane; each line ends in a newline */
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
