#include "kernel.h"

#include <math.h>
#include <stdlib.h>

struct array array_new(struct job *job, int64_t n, int64_t c, int64_t d, int64_t h, int64_t w)
{
    struct array array = {{n, c, d, h, w}, n * c * d * h * w, NULL};
    array.values = calloc((size_t)array.count, sizeof(double));
    if (!array.values || job->array_count == ARRAYS_PER_JOB)
        abort();
    job->arrays[job->array_count++] = array.values;
    return array;
}

double load(const refops_tensor *tensor, int64_t offset)
{
    return is_float(tensor->dtype) ? load_float(tensor, offset)
                                   : (double)load_integer(tensor, offset);
}

void store(const struct job *job, const refops_tensor *tensor, int64_t offset, double value)
{
    refops_round rule = job->call->options->round;
    if (job->mutation == BF16_TRUNCATES && tensor->dtype == REFOPS_BF16)
        rule = REFOPS_ROUND_ZERO;
    if (job->mutation == ACCUMULATES)
        value += load(tensor, offset);
    if (job->mutation == F16_SATURATES && tensor->dtype == REFOPS_F16 && isfinite(value))
        value = fmin(fmax(value, -65504), 65504);
    if (!is_float(tensor->dtype))
        store_integer(tensor, offset, (int64_t)saturate(tensor->dtype, value));
    else if (tensor->dtype == REFOPS_F32)
        store_float(tensor, offset, (float)value);
    else
        ((uint16_t *)tensor->data)[offset] = narrow_to_16_bits(tensor->dtype, rule, (float)value);
}

/* An offset is a sum of one part for each axis, even in a blocked layout. */
static void transfer(const struct job *job, const refops_tensor *tensor, struct array array,
                     bool stores)
{
    const int64_t *size = array.size;
    int64_t *parts[5];
    parts[0] = calloc((size_t)(size[0] + size[1] + size[2] + size[3] + size[4]), sizeof(int64_t));
    if (!parts[0])
        abort();
    for (int axis = 0; axis < 5; axis++) {
        if (axis > 0)
            parts[axis] = parts[axis - 1] + size[axis - 1];
        for (int64_t at[5] = {0}; at[axis] < size[axis]; at[axis]++)
            parts[axis][at[axis]] = element_offset(tensor, at[0], at[1], at[2], at[3], at[4]);
    }
    double *value = array.values;
    for (int64_t plane = 0; plane < size[0] * size[1]; plane++) {
        const int64_t start = parts[0][plane / size[1]] + parts[1][plane % size[1]];
        int64_t at[3] = {0};
        do {
            const int64_t offset = start + parts[2][at[0]] + parts[3][at[1]] + parts[4][at[2]];
            if (!stores)
                *value = load(tensor, offset);
            else if (*value != UNWRITTEN)
                store(job, tensor, offset, *value);
            value++;
        } while (next_position(at, size + 2));
    }
    free(parts[0]);
}

struct array array_load(struct job *job, const refops_tensor *tensor, struct array array)
{
    transfer(job, tensor, array, false);
    return array;
}

void array_store(const struct job *job, struct array array, const refops_tensor *tensor)
{
    transfer(job, tensor, array, true);
}
