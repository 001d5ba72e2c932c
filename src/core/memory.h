/* Memory for tensors. */
#ifndef REFOPS_CORE_MEMORY_H
#define REFOPS_CORE_MEMORY_H

#include <stddef.h>

/* As malloc. A large block asks for huge pages where the system has them: touching small ones for
 * the first time takes longer than most convolutions that fill them. */
void *tensor_memory(size_t bytes);

#endif
