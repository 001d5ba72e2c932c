#include "support/text.h"

#include <stdio.h>
#include <string.h>

void text_append_list(char *text, size_t size, const char *format, va_list arguments)
{
    const size_t length = strlen(text);
    vsnprintf(text + length, size - length, format, arguments);
}

void text_append(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text, size, format, arguments);
    va_end(arguments);
}
