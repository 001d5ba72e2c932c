/* Small helpers for backends that hand a call to another library. */
#ifndef REFOPS_BACKENDS_ADAPTER_H
#define REFOPS_BACKENDS_ADAPTER_H

#include "element.h"
#include "staging.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* 0 for NULL. */
static inline size_t dense_bytes(const refops_tensor *tensor)
{
    return tensor ? (size_t)element_count(tensor) * element_bytes(tensor->dtype) : 0;
}

/* The end padding that gives the axis's output size in a library that always rounds it down.
 * It differs from pad_end only under ceil=1, which may overhang it or drop a last window. */
static inline int64_t floor_mode_pad_end(const refops_axis *axis)
{
    const int64_t span = (axis->taps - 1) * axis->dilation + 1;
    const int64_t least = (axis->output - 1) * axis->stride + span - axis->pad_begin - axis->input;
    const int64_t most = least + axis->stride - 1;
    return axis->pad_end < least ? least : axis->pad_end > most ? most : axis->pad_end;
}

#endif
