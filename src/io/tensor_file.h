/* Tensors in .npy files, archives and raw files. Every message starts with the file's path. */
#ifndef REFOPS_IO_TENSOR_FILE_H
#define REFOPS_IO_TENSOR_FILE_H

#include "core/view.h"
#include "io/file.h"
#include "io/npy.h"

/* These read no data. The first also takes an array in an archive (archive.h). A raw file is
 * little-endian and row-major. */
refops_status tensor_file_inspect_npy(struct tensor_file *file, const char *path,
                                      refops_error *error);
refops_status tensor_file_inspect_raw(struct tensor_file *file, const char *path,
                                      const struct dtype *type, const struct shape *shape,
                                      refops_error *error);

/* Dense, row-major elements in the machine's byte order. Freeing a zeroed one does nothing. */
struct buffer {
    void *data;
    void *mapping; /* NULL if `data` is from malloc */
    size_t mapping_bytes;
};

/* Reads the elements as `type`, into a new buffer. It fails, naming the first
 * value that does not fit, unless every one is exactly a value of `type`. Where a float that
 * NumPy lacks is wanted, such as bf16, integers of its size hold its bits.
 *
 * With `map`, a file that needs no conversion is mapped read-only, so
 * that only the pages that are touched take memory. */
refops_status tensor_file_load(const struct tensor_file *file, const struct dtype *type, bool map,
                               struct buffer *buffer, refops_error *error);
bool tensor_file_can_map(const struct tensor_file *file, const struct dtype *type);
void buffer_free(struct buffer *buffer);

/* Keeps the system from reading ahead in a dense view that may be mapped. */
void advise_scattered_reads(const struct view *view);

/* Create or truncate `path`, and write the view's stored shape and elements; it may be strided.
 * The bytes do not depend on the machine. A .npy file holds such a float's bits, unsigned.
 * A packed type has one element to a byte there; for a raw file it stays packed, and is dense. */
refops_status tensor_file_write_npy(const char *path, const struct view *view, refops_error *error);
refops_status tensor_file_write_raw(const char *path, const struct view *view, refops_error *error);

/* The fingerprint that the view's .npy file will have. False if only the file can tell. */
bool tensor_file_foresee_npy(const struct view *view, struct fingerprint *fingerprint);

#endif
