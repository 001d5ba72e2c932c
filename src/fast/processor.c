#include "fast/processor.h"

#include "core/integer.h"

int kernels_list(const struct kernels *list[MOST_INSTRUCTION_SETS])
{
    const struct kernels *const all[] = {kernels_avx512(), kernels_avx2(), kernels_neon()};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i])
            list[count++] = all[i];
    list[count++] = kernels_portable();
    return count;
}

const struct kernels *kernels_best(void)
{
    const struct kernels *list[MOST_INSTRUCTION_SETS];
    kernels_list(list);
    return list[0];
}
