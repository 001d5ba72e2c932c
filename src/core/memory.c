#define _DEFAULT_SOURCE /* madvise */
#include "core/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

void *tensor_memory(size_t bytes)
{
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 2 << 20 };
    if (bytes >= HUGE_PAGE) {
        void *memory = NULL;
        if (posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
            return NULL;
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice */
        return memory;
    }
#endif
    return malloc(bytes);
}
