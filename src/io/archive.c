#include "io/archive.h"

#include "support/text.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const char *const EXTENSIONS[] = {
    [ARCHIVE_NPZ] = ".npz", [ARCHIVE_SAFETENSORS] = ".safetensors"};

/* The format whose extension `text` starts with, if a colon or nothing follows that. */
static enum archive_format format_at(const char *text)
{
    for (enum archive_format format = ARCHIVE_NPZ; format <= ARCHIVE_SAFETENSORS; format++) {
        const size_t length = strlen(EXTENSIONS[format]);
        if (strncasecmp(text, EXTENSIONS[format], length) == 0 && strchr(":", text[length]))
            return format;
    }
    return ARCHIVE_NONE;
}

struct archive_name archive_name_of(const char *text)
{
    struct archive_name name = {0};
    size_t length = strlen(text);
    for (const char *dot = strchr(text, '.'); dot && !name.format; dot = strchr(dot + 1, '.')) {
        name.format = format_at(dot);
        if (name.format)
            length = (size_t)(dot - text) + strlen(EXTENSIONS[name.format]);
    }
    if (length < sizeof name.path)
        memcpy(name.path, text, length);
    name.member = text[length] ? text + length + 1 : NULL;
    return name;
}

bool archive_members_differ(const struct archive_name *a, const struct archive_name *b)
{
    return a->member && b->member && strcmp(a->member, b->member) != 0;
}

bool member_offer(struct member_search *search, const char *name, size_t length)
{
    enum { MOST_LISTED = 8, LONGEST_LISTED = 44 };
    const char *wanted = search->name->member;
    const bool matches = !wanted || (strlen(wanted) == length && memcmp(wanted, name, length) == 0);
    if (search->count < MOST_LISTED)
        text_append(search->offered, sizeof search->offered, "%s%.*s", search->count ? ", " : "",
                    length < LONGEST_LISTED ? (int)length : LONGEST_LISTED, name);
    else if (search->count == MOST_LISTED)
        text_append(search->offered, sizeof search->offered, ", ...");
    search->count++;
    search->found |= matches;
    return matches;
}

refops_status member_search_end(const struct member_search *search, refops_error *error)
{
    if (search->count == 0)
        return bad_input(error, "the archive holds no array");
    if (!search->found)
        return bad_input(error, "no array has that name; the archive holds %s", search->offered);
    if (!search->name->member && search->count > 1)
        return bad_input(error, "it holds %" PRId64 " arrays, so name one, as in FILE%s:NAME: %s",
                         search->count, EXTENSIONS[search->name->format], search->offered);
    return REFOPS_OK;
}
