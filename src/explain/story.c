#include "explain/story.h"

#include "core/integer.h"

#include <math.h>

const struct view *operand_view(const struct problem *problem, const struct operand *x)
{
    return x->view ? x->view : &problem->conv.dst;
}

struct text operand_name(const struct problem *problem, const struct operand *x)
{
    if (problem->op->reduces) { /* as read_array gives it */
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&x->view->dims, x->at[0], at);
        return element_name(role_name(x->view->role), x->view, at);
    }
    return element_name(x->view ? role_name(x->view->role) : CONVOLVED_NAME,
                        operand_view(problem, x), x->at);
}

struct text result_name(const struct problem *problem, int stages)
{
    if (stages == problem->chain.count)
        return text_of("%s", role_name(ROLE_DST));
    return stages ? text_of("%s%d", stage_name(&problem->chain.stages[stages - 1]), stages)
                  : text_of("%s", problem->op->name);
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
    if (problem->op->reduces)
        return reduce_window_terms(&problem->elemwise);
    const int64_t taps = problem->op->pools ? pool_window_taps(&problem->pool) : 1;
    return problem->op->convolves ? saturating_mul(taps, conv_element_products(&problem->conv))
                                  : taps;
}

const char *extreme_noun(const struct problem *problem)
{
    return problem->op->reduces && reduce_sign(&problem->elemwise) < 0 ? "minimum" : "maximum";
}
