/* A golden folder's tensors in further forms, for targets that cannot read .npy files. */
#ifndef REFOPS_EXCHANGE_EXPORT_H
#define REFOPS_EXCHANGE_EXPORT_H

#include "case/data.h"
#include "io/folder.h"
#include "verify/expected.h"

enum { EXPORT_C = 1, EXPORT_HEX = 2, EXPORT_BIN = 4, EXPORT_NAME_SIZE = 57 };

/* From a list such as "hex,c". "npy" adds nothing. */
refops_status export_parse_formats(const char *text, unsigned *formats, refops_error *error);

/* Adds the files of those formats. `name` is an identifier: the header's name, and the prefix of
 * all that it defines. */
refops_status export_add(struct folder *folder, unsigned formats, const char *name,
                         const struct case_data *data, const struct expected *expected,
                         refops_error *error);

#endif
