/* Failing with a message. */
#ifndef REFOPS_CORE_ERROR_H
#define REFOPS_CORE_ERROR_H

#include "refops/types.h"

/* Fills *error, which may be NULL. */
__attribute__((format(printf, 3, 4))) void error_format(refops_error *error, refops_status status,
                                                        const char *format, ...);

/* Puts "context: " before the message that is there. */
__attribute__((format(printf, 2, 3))) void error_prefix(refops_error *error, const char *format,
                                                        ...);

/* For `return bad_input(error, ...)`. Macros, so that static analysis sees the status. */
#define error_set(error, status, ...) (error_format(error, status, __VA_ARGS__), status)
#define bad_input(error, ...) error_set(error, REFOPS_BAD_INPUT, __VA_ARGS__)
#define no_memory(error, what) error_set(error, REFOPS_NO_MEMORY, "out of memory for %s", what)

#endif
