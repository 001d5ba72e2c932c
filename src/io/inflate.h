/* Reading data that was compressed with deflate (RFC 1951), as numpy.savez_compressed does. */
#ifndef REFOPS_IO_INFLATE_H
#define REFOPS_IO_INFLATE_H

#include <stdbool.h>
#include <stdint.h>

/* Where the compressed data lies in its file, and the CRC-32 of all that it expands to. */
struct deflated {
    int64_t start, bytes;
    uint32_t crc;
};

struct inflater;

/* NULL if there is no memory. Release it with free. */
struct inflater *inflater_new(int descriptor, const struct deflated *deflated);

/* Gives the next bytes, or drops them if `data` is NULL. False if the stream is damaged or short.
 */
bool inflater_read(struct inflater *in, char *data, int64_t bytes);

/* Whether what has been read so far is the whole, by its CRC. */
bool inflater_has_read_all(const struct inflater *in);

#endif
