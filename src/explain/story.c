#include "explain/story.h"

#include "core/integer.h"

#include <math.h>

const struct view *operand_view(const struct problem *problem, const struct operand *x)
{
    return x->view ? x->view : &problem->conv.dst;
}

struct text operand_name(const struct problem *problem, const struct operand *x)
{
    return element_name(x->view ? role_name(x->view->role) : CONVOLVED_NAME,
                        operand_view(problem, x), x->at);
}

double sum_total(const struct sum_facts *facts)
{
    if (facts->has_nan || (facts->has_plus_inf && facts->has_minus_inf))
        return NAN;
    if (facts->has_plus_inf)
        return INFINITY;
    return facts->has_minus_inf ? -INFINITY : facts->total;
}

int64_t story_taps(const struct problem *problem)
{
    const struct conv *conv = &problem->conv;
    int64_t taps = problem->op->pools ? pool_window_taps(&problem->pool) : 1;
    if (problem->op->id == REFOPS_CONV_BACKWARD_FILTER)
        return view_count(&conv->dst_grad) / (conv->groups * conv->oc_per_group);
    if (problem->op->convolves) {
        const bool is_backward = problem->op->id == REFOPS_CONV_BACKWARD_DATA;
        taps = saturating_mul(taps, conv->d.taps * conv->h.taps * conv->w.taps *
                                        (is_backward ? conv->oc_per_group : conv->ic_per_group));
    }
    return taps;
}
