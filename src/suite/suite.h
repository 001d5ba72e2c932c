/* Suites: lists of case lines, from a file, from text or built in. */
#ifndef REFOPS_SUITE_SUITE_H
#define REFOPS_SUITE_SUITE_H

#include "refops/types.h"

#include <stdbool.h>

enum { SUITE_MAX_CASES = 1000000, SUITE_MAX_BYTES = 16 << 20 };

/* What fitting to a backend may rewrite. */
enum freedom {
    KEEP_ALL,      /* a user's case */
    KEEP_GEOMETRY, /* a network's layer: types, layouts and fused extras may change */
    KEEP_OPERATOR, /* a case aimed at an edge */
    KEEP_NOTHING   /* a random case, which may also gain what came after format 1 */
};

struct suite_case {
    char *line;    /* sweeps expanded, without a comment; it parses as a case */
    int64_t place; /* its line in the file, from 1; or its index among generated cases */
    enum freedom freedom;
};

/* The `index`th of every `count` things, from 0. A count of 0 takes all. */
struct shard {
    int64_t index, count;
};

static inline bool shard_takes(struct shard shard, int64_t position)
{
    return shard.count == 0 || position % shard.count == shard.index;
}

/* Start from {0}. A call that fails may leave some cases; suite_free is always safe. */
struct suite {
    struct suite_case *cases;
    size_t count, capacity;
    char *name;         /* of the built-in suite or the file, for messages; may be NULL */
    char *folder;       /* that paths in its cases are relative to; NULL is the current one */
    bool has_design;    /* fitting adds the covering design (cover.h) */
    struct shard shard; /* of that design */
};

struct builtin_suite {
    const char *name, *summary;
};

/* Ends with a NULL name. */
extern const struct builtin_suite BUILTIN_SUITES[];

bool suite_is_builtin(const char *name);

enum { SUITE_RANDOM_COUNT = 1000 };

/* A built-in suite's name, or else a path. "random" is seed 1, cases 0 to SUITE_RANDOM_COUNT - 1.
 * Errors start with "FILE:LINE: ". A suite without a case is an error. */
refops_status suite_load(struct suite *suite, const char *name_or_path, refops_error *error);

/* Appends the cases in the text of a suite file; a command line's case with sweeps is one too.
 * If `name` is not NULL, errors start with "NAME:LINE: ". */
refops_status suite_add_text(struct suite *suite, const char *text, const char *name,
                             enum freedom freedom, refops_error *error);

/* Appends cases `first` to first + count - 1 of the random suite. Each depends only on the seed
 * and its index, so a timed run can ask for one batch after another. */
refops_status suite_add_random(struct suite *suite, uint64_t seed, int64_t first, int64_t count,
                               refops_error *error);

/* Appends a copy of one line, unchecked. */
refops_status suite_add(struct suite *suite, const char *line, int64_t place, enum freedom freedom,
                        refops_error *error);

/* Keeps the first of equal lines. */
refops_status suite_drop_duplicates(struct suite *suite, refops_error *error);

/* "I/N" keeps every Nth case, starting from the Ith; I is 1 to N. */
refops_status suite_keep_shard(struct suite *suite, const char *shard, refops_error *error);

void suite_free(struct suite *suite);

#endif
