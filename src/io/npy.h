/* The header of NumPy's .npy format, versions 1 to 3. */
#ifndef REFOPS_IO_NPY_H
#define REFOPS_IO_NPY_H

#include "core/dtype.h"
#include "core/shape.h"
#include "io/inflate.h"

/* What a header says of its file. For a raw file, the user says it. */
struct tensor_file {
    const char *path;         /* the caller's string */
    const struct dtype *type; /* bf16 for NumPy's 2-byte void, which is how ml_dtypes saves it */
    struct shape shape;
    bool big_endian, fortran_order;
    int64_t file_bytes;
    struct deflated deflated; /* no bytes, unless the array is compressed */
    int64_t data_offset;      /* in the file, or in what `deflated` expands to */
};

/* Headers that we read may be padded this far; those that we write are much shorter. */
enum { NPY_MAX_HEADER = 16384 };

/* `bytes` is the start of a file: all of it, or NPY_MAX_HEADER bytes. Fills in what that says. */
refops_status npy_parse_header(const char *bytes, size_t size, struct tensor_file *file,
                               refops_error *error);

/* Returns the header's length. */
size_t npy_format_header(char header[NPY_MAX_HEADER], const struct dtype *type,
                         const struct shape *shape);

/* The type of a file of NumPy's 1-byte void, which holds bits and does not say of what. */
extern const struct dtype NPY_BYTES;

#endif
