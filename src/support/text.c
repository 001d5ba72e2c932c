#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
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

char *text_of_words(int count, char *const *words)
{
    size_t size = 1;
    for (int i = 0; i < count; i++)
        size += strlen(words[i]) + 1;
    char *text = calloc(size, 1), *end = text;
    for (int i = 0; text && i < count; i++)
        end = stpcpy(stpcpy(end, words[i]), " ");
    return text;
}
