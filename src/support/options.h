/* The options of a command line. */
#ifndef REFOPS_SUPPORT_OPTIONS_H
#define REFOPS_SUPPORT_OPTIONS_H

#include "refops/types.h"

#include <stdbool.h>

enum { OPTION_LIST_SIZE = 64 };

/* The different values of an option that may be repeated, in order. */
struct option_list {
    int count;
    const char *values[OPTION_LIST_SIZE];
};

bool option_list_has(const struct option_list *list, const char *value);

/* `--name VALUE`, `--name=VALUE` or a flag. Exactly one of flag, text, count and list is set.
 * A later text or count replaces an earlier one, which suits a setting. An option that names work
 * to do must lose none: it is a list, or is marked `once`. */
struct option {
    const char *name;  /* "--suite" */
    const char *alias; /* "-o", or NULL */
    bool *flag;
    const char **text;
    int64_t *count; /* 1 or more; "1e12", "64M" and "8GiB" are understood */
    struct option_list *list;
    bool once; /* a second, different text is refused */
};

/* Options may stand anywhere before a `--`. `options` ends with a zeroed row. If `run` is not
 * NULL, the command also takes the options of RUN_OPTIONS_HELP. The other words are moved to the
 * front of argv, from argv[0] on, and *argc becomes their number. After a bad option the others are
 * still read, and the error is the first. */
refops_status options_parse(int *argc, char **argv, const struct option *options,
                            refops_options *run, refops_error *error);

#define RUN_OPTIONS_HELP                                                                           \
    "  --threads N        how many to use (default: one per processor)\n"                          \
    "  --plain            only the plain loops; the results are the same\n"                        \
    "  --max-memory SIZE  refuse a case whose tensors need more (default 8G)\n"                    \
    "  --max-terms N      refuse a case with more products or taps (default 1e12)\n"

#endif
