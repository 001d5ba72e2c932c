/* The `reserved` fields of public structs. A value there is either junk or a request from a
 * later release; ignoring it could give a wrong answer. */
#ifndef REFOPS_CORE_RESERVED_H
#define REFOPS_CORE_RESERVED_H

#include "core/error.h"

#include <stdbool.h>

static inline bool reserved_is_zero(const int64_t *reserved, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *reserved; i++)
        if (reserved[i])
            return false;
    return true;
}

static inline refops_status reserved_error(const char *name, refops_error *error)
{
    return bad_input(error,
                     "%s: a reserved field is not zero. Start the struct from {0}, or use the "
                     "newer refops that the program was built for",
                     name);
}

#endif
