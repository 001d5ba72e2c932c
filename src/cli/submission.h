/* A case and a kernel's results for it, as `verify` and `explain` take them from their words. */
#ifndef REFOPS_CLI_SUBMISSION_H
#define REFOPS_CLI_SUBMISSION_H

#include "cli/cli.h"
#include "cli/folders.h"
#include "verify/result_file.h"

/* What a command line holds besides its folders or its case. */
struct extras {
    const char *named[ROLE_COUNT]; /* the files of got.ROLE=FILE */
    bool any_named;
    char **pairs; /* the other KEY=VALUE words after folders */
    int pair_count;
};

/* These remove what they take from `words`, and keep the rest in order. Overrides follow folders.
 */
refops_status extras_take_results(struct extras *extras, int *count, char **words,
                                  refops_error *error);
refops_status extras_take_overrides(struct extras *extras, int *count, char **words,
                                    refops_error *error);

/* One folder, or the case of the command line. */
struct submission {
    const char *folder;
    struct case_spec spec;
    struct case_data data;
    struct case_data original; /* holds generated inputs while `data` has other allowances */
    struct result_file files[MAX_OUTPUTS];
    bool has_changed[SOURCE_KEY_COUNT]; /* inputs that differ from what `golden` wrote */
    struct actual got;
    struct expected expected;
    struct verdict verdict;
};

/* Reads `folder`, or if that is NULL the case in `words`. Release it whether or not this fails. */
refops_status submission_read(struct submission *submission, const char *folder, int count,
                              char **words, refops_error *error);

/* Applies the overrides, then case_plan. */
refops_status submission_plan(struct submission *submission, const struct extras *extras,
                              struct case_setup setup, refops_error *error);

/* The named results, or else the folder's got.* files, which may be missing unless `required`.
 */
refops_status submission_load_results(struct submission *submission, const struct extras *extras,
                                      bool required, refops_error *error);

/* Once inputs and results are loaded: sets has_changed, and fails if a kernel has left its result
 * in an input's file. A user may well put other data there, so a change alone is no error. */
refops_status submission_check_inputs(struct submission *submission, refops_error *error);

void submission_release(struct submission *submission);

#endif
