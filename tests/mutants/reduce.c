#include "kernel.h"

#include <float.h>
#include <math.h>

/* The offset of term number `term` of output number `output`. */
static int64_t term_offset(const refops_tensor *a, int64_t axes, int64_t output, int64_t term)
{
    int64_t offset = 0;
    for (int axis = REFOPS_MAX_RANK - 1; axis >= 0; axis--) {
        if (axis >= a->rank)
            continue;
        int64_t *rest = axes >> axis & 1 ? &term : &output;
        offset += *rest % a->shape[axis] * a->strides[axis];
        *rest /= a->shape[axis];
    }
    return offset;
}

static double extreme(const struct job *job, int64_t output, int64_t terms)
{
    const refops_call *call = job->call;
    const bool is_min = call->elemwise->reduction == REFOPS_REDUCE_MIN;
    double best = is_min ? INFINITY : -INFINITY;
    if (job->mutation == MIN_FROM_LARGEST && is_min && call->a->dtype == REFOPS_F32)
        best = FLT_MAX;
    for (int64_t term = 0; term < terms; term++) {
        const double x = load(call->a, term_offset(call->a, call->elemwise->axes, output, term));
        if ((is_min ? x < best : x > best) || (isnan(x) && call->options->nan != REFOPS_NAN_IGNORE))
            best = x;
    }
    return best;
}

/* Backwards, so that the order is not the oracle's. */
static double sum_or_mean(const struct job *job, int64_t output, int64_t terms)
{
    const refops_call *call = job->call;
    const int64_t axes = call->elemwise->axes;
    const bool is_mean = call->elemwise->reduction == REFOPS_REDUCE_MEAN;
    int64_t divisor = is_mean ? terms : 1, total = 0;
    for (int axis = 0; job->mutation == MEAN_OF_LAST_AXIS && is_mean && axes >> axis; axis++)
        divisor = call->a->shape[axis];
    if (job->mutation == REDUCE_TAIL && terms > 64)
        terms -= terms % 8;
    float sum = 0;
    for (int64_t term = terms - 1; term >= 0; term--) {
        const double x = load(call->a, term_offset(call->a, axes, output, term));
        sum += (float)x;
        total += is_float(call->a->dtype) ? 0 : (int64_t)x;
    }
    if (is_float(call->a->dtype))
        return sum / (float)divisor;
    return round_whole(call->options->round, (double)total / (double)divisor);
}

void run_reduce(struct job *job)
{
    const refops_tensor *dst = job->call->dst;
    const refops_reduction reduction = job->call->elemwise->reduction;
    const bool adds = reduction == REFOPS_REDUCE_SUM || reduction == REFOPS_REDUCE_MEAN;
    const int64_t outputs = element_count(dst), terms = element_count(job->call->a) / outputs;
    for (int64_t i = 0; i < outputs; i++)
        store(job, dst, position_offset(dst, i),
              adds ? sum_or_mean(job, i, terms) : extreme(job, i, terms));
}
