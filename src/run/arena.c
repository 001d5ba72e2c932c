#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */
#include "run/arena.h"

#include "core/error.h"

#include <sys/mman.h>
#include <unistd.h>

const char *buffer_name(int buffer)
{
    return buffer == BUFFER_WORKSPACE ? "the workspace" : role_name((enum role)buffer);
}

static void unmap(struct block *block)
{
    if (block->bytes)
        munmap(block->bytes - PROTECTED_BYTES, block->size + 2 * (size_t)PROTECTED_BYTES);
    *block = (struct block){0};
}

static void map(struct block *block, size_t size)
{
    unsigned char *mapping = mmap(NULL, size + 2 * (size_t)PROTECTED_BYTES, PROT_NONE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    *block = (struct block){mapping + PROTECTED_BYTES, size};
    if (mprotect(block->bytes, size, PROT_READ | PROT_WRITE) != 0)
        unmap(block);
}

refops_status arena_block(struct arena *arena, int buffer, size_t size, struct block *block,
                          refops_error *error)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int size_class = 0;
    while (size_class < SIZE_CLASSES - 1 && page << size_class < size)
        size_class++;
    const size_t rounded =
        size_class < SIZE_CLASSES - 1 ? page << size_class : (size + page - 1) / page * page;

    struct block *kept = &arena->blocks[buffer][size_class];
    if (kept->size != rounded) {
        unmap(kept);
        map(kept, rounded);
    }
    *block = *kept;
    if (!kept->bytes)
        return no_memory(error, buffer_name(buffer));
    return REFOPS_OK;
}

void arena_free(struct arena *arena)
{
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
            unmap(&arena->blocks[buffer][size_class]);
}
