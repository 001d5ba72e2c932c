/* A kernel's output, from a file. */
#ifndef REFOPS_VERIFY_RESULT_FILE_H
#define REFOPS_VERIFY_RESULT_FILE_H

#include "io/tensor_file.h"
#include "verify/judge.h"

/* Free the buffer, whether or not loading succeeded. */
struct result_file {
    struct view view;
    struct buffer buffer;
};

/* `name` is x.npy, or x.bin or x.bin:SHAPE for raw bytes, or x.hex or x.mem (io/hex_file.h).
 * The file has the output's stored shape. A .npy file's dtype may differ if every value is one of
 * the output's; an index keeps any integer dtype. It is mapped if it needs no conversion, and
 * otherwise held to the problem's max_bytes. */
refops_status result_file_load(struct result_file *result, const struct problem *problem,
                               int output, const char *name, refops_error *error);

#endif
