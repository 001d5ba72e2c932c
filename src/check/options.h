/* The command line of `refops check`, and of a program that calls refops_main. */
#ifndef REFOPS_CHECK_OPTIONS_H
#define REFOPS_CHECK_OPTIONS_H

#include "run/worker.h"
#include "support/options.h"

enum report_format { REPORT_TAP, REPORT_JUNIT, REPORT_JSON, REPORT_FORMAT_COUNT };

struct check_options {
    const char *program;
    bool is_linked; /* the backend is part of the program, which takes no --backend */
    bool help, list;

    const char *backend, *exec, *shard;
    struct option_list algorithms, suites;
    int word_count;
    char **words; /* the cases */
    uint64_t seed;
    int64_t count;  /* of random cases; 0: until the time is up */
    double seconds; /* for random cases; 0: no limit */

    struct worker_settings worker;
    int64_t jobs;            /* workers */
    struct option_list runs; /* these two as given, for replay lines */
    const char *timeout;

    int64_t min_cases, max_failures; /* 0: no limit */
    int64_t investigations;          /* per algorithm */
    const char *save;                /* NULL: do not */
    struct option_list expect;
    bool strict;

    struct option_list reports[REPORT_FORMAT_COUNT]; /* paths; "-" is the standard output */
    const char *replay_as;
    bool quiet, verbose, coverage;
};

/* argv[0] is ignored, and argv is not changed. Free is safe after a failure. */
refops_status check_options_parse(struct check_options *options, const char *program,
                                  bool is_linked, int argc, char **argv, refops_error *error);
void check_options_free(struct check_options *options);

void check_options_help(FILE *out, const struct check_options *options);

/* The command that runs that case on that algorithm again, to be freed; NULL if out of memory. */
char *check_options_replay(const struct check_options *options, const struct backend *backend,
                           const struct algorithm *algorithm, const struct case_spec *spec);

#endif
