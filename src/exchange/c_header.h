/* A case as one C header, for a target with no file system, no C library and no FPU. */
#ifndef REFOPS_EXCHANGE_C_HEADER_H
#define REFOPS_EXCHANGE_C_HEADER_H

#include "case/data.h"
#include "verify/expected.h"

struct exported_case {
    const char *name;
    const struct case_data *data;
    const struct expected *expected;
    struct case_file inputs[MOST_CASE_FILES];
    int input_count;
};

struct macro_name {
    char text[256];
};

/* In capitals. */
struct macro_name c_header_macro(const char *name);

/* NAME_CASE_HASH, by which a table knows that a header still holds its case. */
uint32_t c_header_case_hash(const struct case_data *data);

/* A folder_writer of a struct exported_case. */
refops_status c_header_write(const char *path, const void *contents, refops_error *error);

#endif
