/* Writing a set of files into a folder, all or none, without harming any other file.
 *
 * Files are staged in a hidden subfolder and moved into place by folder_commit. A hidden list
 * keeps the fingerprint of each, and only a file that still matches it is ever replaced or
 * removed. The file that was added first marks the folder as complete: it is removed before
 * anything else changes and put in place last. */
#ifndef REFOPS_IO_FOLDER_H
#define REFOPS_IO_FOLDER_H

#include "core/view.h"

struct folder;

/* Creates the folder and its parents if need be. Close is safe whether or not this succeeded. */
refops_status folder_open(struct folder **folder, const char *path, refops_error *error);

/* This and the next two fail if someone else's file has that name, unless it holds just what would
 * be written; then it stays theirs.  */
refops_status folder_add_text(struct folder *folder, const char *name, const char *text,
                              refops_error *error);

/* Another's file need only have the same shape and values. The elements are read only by
 * folder_commit, which writes all the tensors together. */
refops_status folder_add_npy(struct folder *folder, const char *name, const struct view *view,
                             refops_error *error);

/* For any other contents: `write` creates the file at `path`. */
typedef refops_status folder_writer(const char *path, const void *contents, refops_error *error);
refops_status folder_add(struct folder *folder, const char *name, folder_writer *write,
                         const void *contents, refops_error *error);

/* Moves the files into place, and removes those of an earlier commit that were not added again.
 * It uses at most that many threads; 0 means one per processor. */
refops_status folder_commit(struct folder *folder, int threads, refops_error *error);

/* Whether refops wrote into that folder. */
bool folder_has_record(const char *path);

/* Whether refops wrote `file` into the folder, and it now holds something else. */
bool folder_file_has_changed(const char *path, const char *file);

/* Removes whatever is still staged. It is safe in a signal handler. */
void folder_abandon(const struct folder *folder);

/* Abandons the folder if it was not committed, and frees it. */
void folder_close(struct folder *folder);

#endif
