#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(refops_error *error, refops_status status, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(refops_error *error, const char *format, ...)
{
    if (!error)
        return;
    const refops_error cause = *error;
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_format(error, cause.status, "%s: %s", context, cause.message);
}
