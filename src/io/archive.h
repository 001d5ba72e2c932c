/* Naming one array of an archive: FILE.npz:NAME or FILE.safetensors:NAME. An archive that holds
 * only one needs no name. */
#ifndef REFOPS_IO_ARCHIVE_H
#define REFOPS_IO_ARCHIVE_H

#include "core/error.h"

#include <stdbool.h>

enum archive_format { ARCHIVE_NONE, ARCHIVE_NPZ, ARCHIVE_SAFETENSORS };

struct archive_name {
    enum archive_format format;
    char path[4096]; /* of the file, also if it is no archive; empty if no system would take it */
    const char *member; /* in the caller's text, or NULL */
};

struct archive_name archive_name_of(const char *text);

/* Whether both name an array, and by other names. */
bool archive_members_differ(const struct archive_name *a, const struct archive_name *b);

/* Start with only the name set, and offer each array of the archive. */
struct member_search {
    const struct archive_name *name;
    int64_t count;
    bool found;
    char offered[400]; /* the first names, for a message */
};

/* Whether this is the array that is sought. If several are, the last counts. */
bool member_offer(struct member_search *search, const char *name, size_t length);

/* After the last offer. It fails unless the name told which array was meant. */
refops_status member_search_end(const struct member_search *search, refops_error *error);

#endif
