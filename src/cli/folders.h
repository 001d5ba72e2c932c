/* Golden folders on a command line. */
#ifndef REFOPS_CLI_FOLDERS_H
#define REFOPS_CLI_FOLDERS_H

#include "case/spec.h"

/* Whether the word is KEY=VALUE, and not a path that happens to hold a '='. */
bool cli_is_pair(const char *word);

/* Whether the words of a command line start with a folder (or its case.txt), not with a case. */
bool cli_starts_with_folder(int count, char *const *words);

/* Reads FOLDER/case.txt, or `folder` itself if it names that file. */
refops_status cli_read_folder(struct case_spec *spec, const char *folder, refops_error *error);

/* The path of a file in such a folder. */
refops_status cli_folder_path(char path[CASE_PATH_SIZE], const char *folder, const char *name,
                              refops_error *error);

#endif
