/* Blocks of memory with protected pages on both sides. They are kept from case to case, which
 * saves system calls and gives equal shapes equal addresses, as a framework's allocator does. */
#ifndef REFOPS_RUN_ARENA_H
#define REFOPS_RUN_ARENA_H

#include "core/role.h"

enum {
    /* A call's buffers are its tensors, numbered by role, and its workspace. */
    BUFFER_WORKSPACE = ROLE_COUNT,
    BUFFER_COUNT,
    PROTECTED_BYTES = 1 << 20,
    /* Blocks of 1, 2, 4, ... pages; the last class holds one larger block of any size. */
    SIZE_CLASSES = 8
};

struct block {
    unsigned char *bytes; /* starts and ends on a page boundary */
    size_t size;
};

/* Start from {0}. */
struct arena {
    struct block blocks[BUFFER_COUNT][SIZE_CLASSES];
};

const char *buffer_name(int buffer);

/* At least `size` bytes for that buffer, with any contents. It lasts until the next one. */
refops_status arena_block(struct arena *arena, int buffer, size_t size, struct block *block,
                          refops_error *error);
void arena_free(struct arena *arena);

#endif
