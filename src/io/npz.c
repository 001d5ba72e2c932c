#include "io/npz.h"

#include "io/cursor.h"
#include "io/file.h"

#include <stdlib.h>

/* An entry is a local header, a name, extra fields and the data. A directory follows the last.
 * These are offsets in the header. */
enum { FLAGS_AT = 6, METHOD_AT = 8, CRC_AT = 14, STORED_SIZE_AT = 18, FULL_SIZE_AT = 22 };
enum { NAME_LENGTH_AT = 26, EXTRA_LENGTH_AT = 28, HEADER_BYTES = 30, LONGEST_HEADER = 4096 };

enum { METHOD_STORED = 0, METHOD_DEFLATE = 8, FLAG_SIZE_COMES_LATER = 8, ZIP64_FIELD = 1 };
enum { MOST_EXPANSION = 1032 }; /* deflate's best is 258 bytes from 2 bits */

struct entry {
    char header[LONGEST_HEADER];
    size_t name_length;
    int64_t method, full_bytes;
    struct deflated data; /* also if it is only stored */
};

static refops_status damaged(refops_error *error)
{
    return bad_input(error, "the zip archive is truncated or damaged");
}

/* A size of all ones stands for a number in the zip64 field. NumPy always writes that field. */
static int64_t read_size(const char *header, int size_at, struct cursor extra)
{
    const int64_t bytes = little_endian(header + size_at, 4);
    while (bytes == UINT32_MAX && extra.end - extra.at >= 4 + 16) {
        if (little_endian(extra.at, 2) == ZIP64_FIELD)
            return little_endian(extra.at + (size_at == FULL_SIZE_AT ? 4 : 4 + 8), 8);
        extra.at += min64(4 + little_endian(extra.at + 2, 2), extra.end - extra.at);
    }
    return bytes;
}

/* `entry->header` holds what the file has at that offset. */
static refops_status read_entry(struct entry *entry, int64_t offset, int64_t size,
                                refops_error *error)
{
    const char *header = entry->header;
    const int64_t name_length = little_endian(header + NAME_LENGTH_AT, 2);
    const int64_t length = HEADER_BYTES + name_length + little_endian(header + EXTRA_LENGTH_AT, 2);
    if (length > min64(LONGEST_HEADER, size - offset))
        return damaged(error);
    if (header[FLAGS_AT] & FLAG_SIZE_COMES_LATER)
        return bad_input(error, "the archive was written as a stream, or by torch.save. Save it to "
                                "a file with numpy.savez");
    const char *name_end = header + HEADER_BYTES + name_length;
    const bool has_extension = name_length >= 4 && starts_with(name_end - 4, 4, ".npy");
    entry->name_length = (size_t)name_length - (has_extension ? 4 : 0);
    const struct cursor extra = {name_end, header + length};
    entry->method = little_endian(header + METHOD_AT, 2);
    entry->full_bytes = read_size(header, FULL_SIZE_AT, extra);
    entry->data = (struct deflated){offset + length, read_size(header, STORED_SIZE_AT, extra),
                                    (uint32_t)little_endian(header + CRC_AT, 4)};
    return entry->data.bytes > size - entry->data.start ? damaged(error) : REFOPS_OK;
}

static refops_status read_start(int descriptor, const struct entry *entry, char *start,
                                int64_t bytes, refops_error *error)
{
    if (entry->method == METHOD_STORED)
        return file_read_at(descriptor, start, bytes, entry->data.start)
                   ? REFOPS_OK
                   : file_error("reading it", error);
    struct inflater *inflater = inflater_new(descriptor, &entry->data);
    if (!inflater)
        return no_memory(error, "expanding it");
    const bool is_read = inflater_read(inflater, start, bytes);
    free(inflater);
    return is_read ? REFOPS_OK : damaged(error);
}

static refops_status describe(int descriptor, const struct entry *entry, struct tensor_file *file,
                              int64_t *data_end, refops_error *error)
{
    const bool is_stored = entry->method == METHOD_STORED;
    if (!is_stored && entry->method != METHOD_DEFLATE)
        return bad_input(error, "it is compressed by another method than deflate. Save it with "
                                "numpy.savez_compressed");
    if (entry->full_bytes > saturating_mul(entry->data.bytes, is_stored ? 1 : MOST_EXPANSION))
        return damaged(error);

    char start[NPY_MAX_HEADER];
    const int64_t bytes = min64(entry->full_bytes, NPY_MAX_HEADER);
    refops_status status = read_start(descriptor, entry, start, bytes, error);
    if (status == REFOPS_OK)
        status = npy_parse_header(start, (size_t)bytes, file, error);
    const int64_t origin = is_stored ? entry->data.start : 0;
    file->data_offset += origin;
    *data_end = origin + entry->full_bytes;
    if (!is_stored)
        file->deflated = entry->data;
    return status;
}

refops_status npz_find(int descriptor, int64_t size, struct member_search *search,
                       struct tensor_file *file, int64_t *data_end, refops_error *error)
{
    struct entry found = {0};
    for (int64_t offset = 0;;) {
        struct entry entry = {0};
        if (!file_read_at(descriptor, entry.header, min64(size - offset, LONGEST_HEADER), offset))
            return file_error("reading it", error);
        if (starts_with(entry.header, 4, "PK\x01\x02") ||
            starts_with(entry.header, 4, "PK\x05\x06"))
            break;
        const bool is_entry = starts_with(entry.header, 4, "PK\x03\x04");
        if (!is_entry && offset == 0)
            return bad_input(error, "this is no .npz file. Save it with numpy.savez");
        const refops_status status =
            is_entry ? read_entry(&entry, offset, size, error) : damaged(error);
        if (status != REFOPS_OK)
            return status;
        if (member_offer(search, entry.header + HEADER_BYTES, entry.name_length))
            found = entry;
        offset = entry.data.start + entry.data.bytes;
    }
    const refops_status status = member_search_end(search, error);
    return status == REFOPS_OK ? describe(descriptor, &found, file, data_end, error) : status;
}
