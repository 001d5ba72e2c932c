#define _DEFAULT_SOURCE /* madvise */
#include "support/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

/* Much of a scratch block is seldom touched, but huge pages make all of it take memory. */
enum { MOST_HUGE_SCRATCH = 4 * HUGE_PAGE };

/* Clearing a whole huge page costs about as much as faulting in an eighth of it. */
static size_t alignment_for(size_t bytes)
{
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGE / 8 && bytes <= SIZE_MAX / 2)
        return HUGE_PAGE;
#endif
    (void)bytes;
    return CACHE_LINE;
}

static void *advised(void *memory, size_t bytes, size_t alignment)
{
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice */
#endif
    (void)bytes;
    (void)alignment;
    return memory;
}

void *tensor_memory(size_t bytes)
{
    if (alignment_for(bytes) != HUGE_PAGE)
        return malloc(bytes);
    void *memory = NULL;
    bytes += -bytes % HUGE_PAGE;
    if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        return NULL;
    return advised(memory, bytes, HUGE_PAGE);
}

struct scratch scratch_memory(size_t bytes)
{
    const size_t alignment = bytes <= MOST_HUGE_SCRATCH ? alignment_for(bytes) : CACHE_LINE;
    if (alignment == HUGE_PAGE)
        bytes += -bytes % HUGE_PAGE;
    char *block = malloc(bytes + alignment);
    if (!block)
        return (struct scratch){NULL, NULL};
    return (struct scratch){block,
                            advised(block + -(uintptr_t)block % alignment, bytes, alignment)};
}
