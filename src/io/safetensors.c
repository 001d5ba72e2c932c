#include "io/safetensors.h"

#include "io/cursor.h"
#include "io/file.h"

#include <ctype.h>
#include <stdlib.h>

enum { LENGTH_BYTES = 8, LONGEST_HEADER = 100000000 /* the format's own limit */ };

/* {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}. Offset 0 is the header's end. */
struct description {
    struct cursor dtype;
    int64_t rank, shape[REFOPS_MAX_RANK];
    int64_t offset_count, offsets[2];
};

/* Its escapes stay as they are. */
static bool take_string(struct cursor *text, struct cursor *string)
{
    if (!take(text, "\""))
        return false;
    string->at = text->at;
    while (text->at < text->end && *text->at != '"')
        text->at += *text->at == '\\' && text->end - text->at > 1 ? 2 : 1;
    string->end = text->at;
    return take(text, "\"");
}

static bool is_word(struct cursor string, const char *word)
{
    const size_t length = (size_t)(string.end - string.at);
    return length == strlen(word) && starts_with(string.at, length, word);
}

/* Counts all the numbers, and keeps those that there is room for. */
static bool take_list(struct cursor *text, int64_t *numbers, int room, int64_t *count)
{
    if (!take(text, "["))
        return false;
    for (*count = 0; !take(text, "]"); ++*count) {
        int64_t number;
        if ((*count > 0 && !take(text, ",")) || !take_size(text, &number))
            return false;
        if (*count < room)
            numbers[*count] = number;
    }
    return true;
}

/* An array's description, or the metadata, whose values are all strings. */
static bool take_object(struct cursor *text, struct description *described)
{
    *described = (struct description){.rank = -1};
    if (!take(text, "{"))
        return take(text, "null");
    for (bool first = true; !take(text, "}"); first = false) {
        struct cursor key, value;
        if ((!first && !take(text, ",")) || !take_string(text, &key) || !take(text, ":"))
            return false;
        if (take_string(text, &value))
            described->dtype = is_word(key, "dtype") ? value : described->dtype;
        else if (is_word(key, "shape")
                     ? !take_list(text, described->shape, REFOPS_MAX_RANK, &described->rank)
                     : !is_word(key, "data_offsets") ||
                           !take_list(text, described->offsets, 2, &described->offset_count))
            return false;
    }
    return true;
}

static bool find_description(struct cursor text, struct member_search *search,
                             struct description *found)
{
    if (!take(&text, "{"))
        return false;
    for (bool first = true; !take(&text, "}"); first = false) {
        struct cursor name;
        struct description described;
        if ((!first && !take(&text, ",")) || !take_string(&text, &name) || !take(&text, ":") ||
            !take_object(&text, &described))
            return false;
        if (is_word(name, "__metadata__"))
            continue;
        if (!described.dtype.at || described.rank < 0 || described.offset_count != 2)
            return false;
        if (member_offer(search, name.at, (size_t)(name.end - name.at)))
            *found = described;
    }
    return true;
}

/* The format's names are ours in capitals, with an underscore in F8_E4M3. NULL if there is none. */
static const struct dtype *dtype_spelt(struct cursor spelling)
{
    char name[16] = "";
    for (size_t length = 0; spelling.at < spelling.end && length + 1 < sizeof name; spelling.at++)
        if (*spelling.at != '_')
            name[length++] = (char)tolower((unsigned char)*spelling.at);
    for (refops_dtype id = REFOPS_F32; dtype_of(id); id++)
        if (strcmp(name, dtype_of(id)->name) == 0 && !dtype_is_packed(dtype_of(id)))
            return dtype_of(id);
    return NULL;
}

static refops_status describe(struct tensor_file *file, const struct description *found,
                              int64_t data_start, int64_t size, refops_error *error)
{
    file->type = dtype_spelt(found->dtype);
    if (!file->type)
        return bad_input(error, "its dtype, %.*s, is none that refops reads",
                         (int)min64(found->dtype.end - found->dtype.at, 32), found->dtype.at);
    if (found->rank > REFOPS_MAX_RANK)
        return bad_input(error, "the array has more than %d axes", REFOPS_MAX_RANK);
    if (found->offsets[0] > found->offsets[1] || found->offsets[1] > size - data_start)
        return bad_input(error, "the file is truncated: the array lies outside it");
    file->shape.rank = (int)found->rank;
    memcpy(file->shape.size, found->shape, sizeof found->shape);
    file->data_offset = data_start + found->offsets[0];
    return REFOPS_OK;
}

refops_status safetensors_find(int descriptor, int64_t size, struct member_search *search,
                               struct tensor_file *file, int64_t *data_end, refops_error *error)
{
    char start[LENGTH_BYTES] = "";
    if (!file_read_at(descriptor, start, min64(size, LENGTH_BYTES), 0))
        return file_error("reading it", error);
    const int64_t length = little_endian(start, LENGTH_BYTES);
    if (starts_with(start, sizeof start, "version "))
        return bad_input(error, "this is a Git LFS pointer. Fetch the data with git lfs pull");
    if (length > min64(size - LENGTH_BYTES, LONGEST_HEADER))
        return bad_input(error, "this is no safetensors file, or it ends inside its header");
    char *header = malloc((size_t)length + 1);
    if (!header)
        return no_memory(error, "its header");

    struct description found = {0};
    refops_status status;
    if (!file_read_at(descriptor, header, length, LENGTH_BYTES))
        status = file_error("reading it", error);
    else if (!find_description((struct cursor){header, header + length}, search, &found))
        status = bad_input(error, "the safetensors header is damaged");
    else
        status = member_search_end(search, error);
    if (status == REFOPS_OK)
        status = describe(file, &found, LENGTH_BYTES + length, size, error);
    *data_end = saturating_add(LENGTH_BYTES + length, found.offsets[1]);
    free(header);
    return status;
}
