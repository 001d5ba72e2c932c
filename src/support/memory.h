/* Memory for tensors. */
#ifndef REFOPS_SUPPORT_MEMORY_H
#define REFOPS_SUPPORT_MEMORY_H

#include <stddef.h>

/* As malloc. A large block asks for huge pages where the system has them: touching small ones for
 * the first time takes longer than most convolutions that fill them. */
void *tensor_memory(size_t bytes);

/* The same for memory that every call needs anew, starting on a cache line. glibc would map and
 * clear an aligned block each time, but keeps one from malloc. */
struct scratch {
    void *block; /* to free; NULL if there is no memory */
    char *start;
};

struct scratch scratch_memory(size_t bytes);

#endif
