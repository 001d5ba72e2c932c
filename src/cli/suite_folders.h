/* The numbered subfolders of `golden --suite`. */
#ifndef REFOPS_CLI_SUITE_FOLDERS_H
#define REFOPS_CLI_SUITE_FOLDERS_H

#include "suite/suite.h"

/* Of the whole suite, so that shards can share a folder. Start from {0}; free `ops`. */
struct suite_folders {
    size_t count;
    refops_op *ops;
};

refops_status suite_folders_plan(struct suite_folders *folders, const struct suite *suite,
                                 refops_error *error);

struct folder_name {
    char text[64];
};

/* "0007-pool". Numbers start at 1. */
struct folder_name suite_folder_name(const struct suite_folders *folders, int64_t number);

/* Moves what an earlier suite left in `parent` to a new hidden folder, and says so. Nothing is
 * deleted, since those folders may hold the user's results. */
refops_status suite_folders_retire_others(const struct suite_folders *folders, const char *parent,
                                          refops_error *error);

#endif
