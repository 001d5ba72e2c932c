#include "io/npz.h"

#include "io/cursor.h"
#include "io/file.h"

/* An entry is a local header, a name, extra fields and the data. A directory follows the last.
 * These are offsets in the header. */
enum { FLAGS_AT = 6, METHOD_AT = 8, SIZE_AT = 18, NAME_LENGTH_AT = 26, EXTRA_LENGTH_AT = 28 };
enum { HEADER_BYTES = 30, LONGEST_HEADER = 4096, SIZE_COMES_LATER = 8, ZIP64_FIELD = 1 };

struct entry {
    char header[LONGEST_HEADER];
    size_t name_length;
    int64_t start, bytes; /* of the data */
};

static refops_status damaged(refops_error *error)
{
    return bad_input(error, "the zip archive is truncated or damaged");
}

/* A size of all ones stands for the second number of the zip64 field. NumPy always writes one. */
static int64_t stored_bytes(const char *header, struct cursor extra)
{
    const int64_t bytes = little_endian(header + SIZE_AT, 4);
    while (bytes == UINT32_MAX && extra.end - extra.at >= 4 + 16) {
        if (little_endian(extra.at, 2) == ZIP64_FIELD)
            return little_endian(extra.at + 4 + 8, 8);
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
    if (little_endian(header + METHOD_AT, 2) != 0)
        return bad_input(error, "the archive is compressed. Save it with numpy.savez, or unzip it");
    if (header[FLAGS_AT] & SIZE_COMES_LATER)
        return bad_input(error, "the archive was written as a stream, or by torch.save. Save it to "
                                "a file with numpy.savez");
    const char *name_end = header + HEADER_BYTES + name_length;
    const bool has_extension = name_length >= 4 && starts_with(name_end - 4, 4, ".npy");
    entry->name_length = (size_t)name_length - (has_extension ? 4 : 0);
    entry->start = offset + length;
    entry->bytes = stored_bytes(header, (struct cursor){name_end, header + length});
    return entry->bytes > size - entry->start ? damaged(error) : REFOPS_OK;
}

refops_status npz_find(int descriptor, int64_t size, struct member_search *search,
                       struct tensor_file *file, refops_error *error)
{
    int64_t start = 0, bytes = 0;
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
        if (member_offer(search, entry.header + HEADER_BYTES, entry.name_length)) {
            start = entry.start;
            bytes = entry.bytes;
        }
        offset = entry.start + entry.bytes;
    }
    refops_status status = member_search_end(search, error);
    if (status != REFOPS_OK)
        return status;

    char header[NPY_MAX_HEADER];
    if (!file_read_at(descriptor, header, min64(bytes, NPY_MAX_HEADER), start))
        return file_error("reading it", error);
    status = npy_parse_header(header, (size_t)min64(bytes, NPY_MAX_HEADER), file, error);
    file->data_offset += start;
    file->bytes_after = size - start - bytes;
    return status;
}
