/* FNV-1a, for tables and file names. */
#ifndef REFOPS_SUPPORT_HASH_H
#define REFOPS_SUPPORT_HASH_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return (uint32_t)(hash ^ (hash >> 32));
}

#endif
