/* Reading the header of a tensor file, which need not end in a NUL. */
#ifndef REFOPS_IO_CURSOR_H
#define REFOPS_IO_CURSOR_H

#include "core/integer.h"

#include <stdbool.h>
#include <string.h>

struct cursor {
    const char *at, *end;
};

static inline bool starts_with(const char *bytes, size_t size, const char *start)
{
    return size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

static inline void skip_space(struct cursor *text)
{
    while (text->at < text->end && (*text->at == ' ' || (*text->at >= '\t' && *text->at <= '\r')))
        text->at++;
}

static inline bool take(struct cursor *text, const char *token)
{
    skip_space(text);
    if (!starts_with(text->at, (size_t)(text->end - text->at), token))
        return false;
    text->at += strlen(token);
    return true;
}

/* Sizes saturate, here and below. */
static inline bool take_size(struct cursor *text, int64_t *size)
{
    skip_space(text);
    const char *start = text->at;
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        *size = saturating_add(saturating_mul(*size, 10), *text->at - '0');
    return text->at != start;
}

static inline int64_t little_endian(const char *bytes, int count)
{
    int64_t size = 0;
    for (int i = count - 1; i >= 0; i--)
        size = saturating_add(saturating_mul(size, 256), (unsigned char)bytes[i]);
    return size;
}

#endif
