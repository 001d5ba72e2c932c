#include "kernel.h"

#include <math.h>

/* The input's element for number `position` of the output. */
static double load_broadcast(const refops_tensor *input, const refops_tensor *dst, int64_t position)
{
    int64_t offset = 0;
    for (int back = 1; back <= input->rank; back++) {
        const int axis = input->rank - back;
        const int64_t size = dst->shape[dst->rank - back];
        offset += input->shape[axis] == 1 ? 0 : position % size * input->strides[axis];
        position /= size;
    }
    return load(input, offset);
}

static bool is_broadcast_inside(const refops_tensor *input, const refops_tensor *dst)
{
    for (int axis = 1; input->rank == dst->rank && axis < input->rank - 1; axis++)
        if (input->shape[axis] != dst->shape[axis] && input->shape[axis - 1] > 1 &&
            input->shape[axis + 1] > 1)
            return true;
    return false;
}

static double greater(const struct job *job, double a, double b)
{
    const bool propagates = job->call->options->nan != REFOPS_NAN_IGNORE;
    return propagates && (isnan(a) || isnan(b)) ? NAN : fmax(a, b);
}

static double apply(const struct job *job, double a, double b)
{
    const refops_fn fn = job->call->elemwise->fn;
    switch (fn) {
    case REFOPS_ADD: return a + b;
    case REFOPS_SUB: return a - b;
    case REFOPS_MUL: return a * b;
    case REFOPS_MAX: return greater(job, a, b);
    case REFOPS_MIN: return -greater(job, -a, -b);
    case REFOPS_ADD_RELU: return activate(job, REFOPS_RELU, a + b);
    case REFOPS_ADD_SIGMOID: return activate(job, REFOPS_SIGMOID, a + b);
    case REFOPS_PRELU:
    case REFOPS_DIV: return named_function(job, fn, a, b);
    default: return activate(job, fn, a);
    }
}

void run_elemwise(struct job *job)
{
    const refops_tensor *b = job->call->b, *dst = job->call->dst;
    refops_tensor a = *job->call->a;
    const int64_t count = element_count(dst);
    const bool repeats_b = b && job->mutation == INNER_BROADCAST && is_broadcast_inside(b, dst);
    if (job->mutation == NEEDS_ALIGNMENT)
        a.data = (char *)a.data - (uintptr_t)a.data % 16;
    for (int64_t i = 0; i < count; i++) {
        const double y = repeats_b ? load(b, position_offset(b, i % element_count(b)))
                         : b       ? load_broadcast(b, dst, i)
                                   : 0;
        const double result = apply(job, load_broadcast(&a, dst, i), y);
        store(job, dst, position_offset(dst, i),
              is_float(dst->dtype) ? result : round_whole(job->call->options->round, result));
    }
    for (int64_t i = count; job->mutation == TAIL_STORE && i % 4 != 0; i++)
        store(job, dst, position_offset(dst, count - 1) + 1 + i - count, 0);
}
