#define _DEFAULT_SOURCE /* madvise */
#include "core/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

void *tensor_memory(size_t bytes)
{
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 2 << 20 };
    /* Clearing a whole huge page costs about as much as faulting in an eighth of it. */
    if (bytes >= HUGE_PAGE / 8 && bytes <= SIZE_MAX - HUGE_PAGE) {
        void *memory = NULL;
        bytes += -bytes % HUGE_PAGE;
        if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
            return NULL;
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice */
        return memory;
    }
#endif
    return malloc(bytes);
}
