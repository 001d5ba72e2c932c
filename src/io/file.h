/* Whole reads and writes of file descriptors, with messages. */
#ifndef REFOPS_IO_FILE_H
#define REFOPS_IO_FILE_H

#include "core/error.h"

#include <stdbool.h>
#include <stdio.h>

/* "path: " and what errno says. */
refops_status file_error(const char *path, refops_error *error);

/* Opens a regular file for reading. It does not wait for a pipe's writer. */
refops_status file_open(const char *path, int *descriptor, int64_t *size, refops_error *error);

/* These return false, with errno set, unless every byte was moved. */
bool file_read_at(int descriptor, void *data, int64_t bytes, int64_t offset);
bool file_write(int descriptor, const void *data, int64_t bytes);

/* Whether both name one file or pipe, by any links. A device, such as /dev/null, never counts.
 * An array in an archive is the same as the archive, but not as another of its arrays. */
bool file_is_same(const char *path, const char *other);
bool file_is_open_as(const char *path, int descriptor);

/* If descriptor 0, 1 or 2 is closed, the next file that is opened gets what is printed. This
 * fills each with one that takes no writes either. */
void file_fill_standard_descriptors(void);

/* Closes a stream, and fails if any write to it did. */
refops_status file_close_written(FILE *file, const char *path, refops_error *error);

/* Identifies a file's contents against accidents, not against forgery. */
struct fingerprint {
    int64_t size;
    uint64_t hash;
};

bool file_fingerprint(const char *path, struct fingerprint *fingerprint);

/* That of a file which holds the head, a multiple of 32 bytes long, and then the body. */
struct fingerprint memory_fingerprint(const void *head, int64_t head_bytes, const void *body,
                                      int64_t body_bytes);

#endif
