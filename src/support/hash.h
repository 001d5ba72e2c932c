/* FNV-1a, for tables and for choices that must be the same in every run. */
#ifndef REFOPS_SUPPORT_HASH_H
#define REFOPS_SUPPORT_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t fnv1a(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static inline uint64_t text_hash(const char *text)
{
    return fnv1a(text, strlen(text));
}

/* Folded, so that its low bits depend on all the bits of each byte. */
static inline uint32_t hash_bytes(const void *bytes, size_t size)
{
    const uint64_t hash = fnv1a(bytes, size);
    return (uint32_t)(hash ^ (hash >> 32));
}

#endif
