/* Shrinking a failing case to a small one that fails too. */
#ifndef REFOPS_SUITE_SHRINK_H
#define REFOPS_SUITE_SHRINK_H

#include "accepts/accepts.h"
#include "suite/features.h"

enum { SHRINK_LINE_SIZE = 1024, SHRINK_MAX_TRIES = 2000 };

enum shrink_answer { SHRINK_PASSES, SHRINK_FAILS, SHRINK_STOP /* out of time */ };

struct shrinker {
    /* `line` is a valid case that names no file. One that the algorithm declines passes. */
    enum shrink_answer (*try_case)(void *user, const char *line);
    void *user;
    const struct accepts *accepts; /* only cases that it takes are tried; may be NULL */
};

struct shrunk {
    char line[SHRINK_LINE_SIZE]; /* the last case that failed */
    int64_t input_elements;      /* of that case, over all its inputs */
    int64_t tries;
};

/* `line` is the case that failed and `problem` its resolved problem, whose data is not read.
 * No case that is tried has a feature which that one lacks.
 * False if no simpler case fails. Files are replaced by generated data, if that fails too. */
bool shrink_case(const char *line, const struct problem *problem, const struct shrinker *shrinker,
                 struct shrunk *shrunk);

#endif
