/* Golden folders: a case, its inputs, and its outputs' values and intervals. */
#ifndef REFOPS_VERIFY_GOLDEN_H
#define REFOPS_VERIFY_GOLDEN_H

#include "case/data.h"
#include "io/folder.h"
#include "verify/judge.h"

#define GOLDEN_CASE_FILE "case.txt"

/* Writes the whole folder for a loaded case. If `got` is not NULL, it is saved as got.*.npy, so
 * that `refops verify PATH` replays the verdict. */
refops_status golden_write(const char *path, const struct case_data *data,
                           const struct expected *expected, const struct actual *got,
                           refops_error *error);

/* Its two halves. The first needs no reference, so a folder can be refused before the work.
 * The tensors must last until the folder is committed. */
refops_status golden_add_case(struct folder *folder, const struct case_data *data,
                              refops_error *error);
refops_status golden_add_expected(struct folder *folder, const struct expected *expected,
                                  refops_error *error);

#endif
