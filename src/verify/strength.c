#include "verify/strength.h"

#include "convpool/convpool.h"
#include "fast/element.h"
#include "verdict/own_data.h"
#include "verdict/spread.h"

#include <math.h>

enum { OUTPUTS_TRIED = 15, INPUTS_TRIED = 2048 };

/* What an element accepts, and what it would be with a term of average size less, or more. */
struct sensitivity {
    struct result result;
    double less, more;
};

static double average_term(const struct sum_facts *facts)
{
    return facts->terms ? (facts->positive + facts->negative) / (double)facts->terms : 0;
}

/* The element comes from the same sums as the probe reads, so that none is made twice. */
static struct sensitivity try_convolution(struct probe *probe, const int64_t *at)
{
    const struct problem *problem = probe->problem;
    struct unrounded less = {0}, more = {0};
    struct result result = {0};
    struct pooled pooled;
    if (problem->op->pools)
        pooled_start(&pooled, pooling_of(&problem->pool, at[AXIS_D], at[AXIS_H], at[AXIS_W]), NULL);
    for (int64_t sum = 0; sum < probe_sums(problem); sum++) {
        const bool is_padding = !probe_read(probe, at, sum);
        if (!is_padding) {
            result = conv_finish(&problem->conv, probe->at, &probe->facts, NULL);
            unrounded_add(&less, probe, probe->facts.total - average_term(&probe->facts));
            unrounded_add(&more, probe, probe->facts.total + average_term(&probe->facts));
        }
        if (problem->op->pools)
            pooled_add(&pooled, (struct operand){.padding = is_padding},
                       is_padding ? result_single(0) : result);
    }
    if (problem->op->pools)
        result = convpool_finish(&problem->pool, &pooled, NULL);
    for (int i = 0; i < problem->chain.count; i++)
        result = stage_function(&problem->chain.stages[i], at, result, NULL);
    return (struct sensitivity){result, unrounded_finish(&less, problem, at),
                                unrounded_finish(&more, problem, at)};
}

struct sum_listener {
    struct trace trace;
    struct sum_facts facts;
};

static void keep_facts(struct trace *trace, const struct event *event)
{
    if (event->kind == EVENT_SUM)
        ((struct sum_listener *)trace)->facts = *event->facts;
}

static struct sensitivity try_average(const struct problem *problem, const int64_t *at)
{
    struct sum_listener listener = {.trace = {keep_facts}};
    const struct result result = problem_unstored(problem, at, &listener.trace);
    const double term = average_term(&listener.facts);
    return (struct sensitivity){result, listener.facts.total - term, listener.facts.total + term};
}

static bool hides_term(const struct problem *problem, const struct sensitivity *tried)
{
    const struct dtype *type = problem_first_output(problem)->type;
    return range_accepts(tried->result.stored, narrow(&problem->numerics, type, tried->less)) &&
           range_accepts(tried->result.stored, narrow(&problem->numerics, type, tried->more));
}

static bool averages(const struct problem *problem)
{
    if (problem->op->reduces) /* a sum's terms are tried in the same way */
        return reduction_adds(problem->elemwise.params.reduction);
    return problem->op->pools && problem->pool.params.mode != REFOPS_POOL_MAX;
}

enum weakness strength_weakness(const struct problem *problem)
{
    /* Only long sums get wide intervals. A maximum's gradient may be 0 by a legal choice. */
    const bool convolves = probe_applies(problem);
    if (problem->chain.count && (!convolves || chain_pools(&problem->chain)))
        return WEAK_NOT;
    struct probe probe = {0};
    const bool can_try =
        convolves ? fast_probe_open(&probe, problem, NULL) == REFOPS_OK : averages(problem);
    const struct view *output = problem_output(problem);
    const int64_t total = view_count(output), count = min64(total, OUTPUTS_TRIED);
    int64_t telling = 0, hiding = 0, accepting_zero = 0;
    for (int64_t i = 0; can_try && i < count && 2 * (telling - hiding) < count; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&output->dims, spread_position(total, count, spread_turn(count, i)), at);
        struct sensitivity tried =
            convolves ? try_convolution(&probe, at) : try_average(problem, at);
        if (tried.less == tried.more || !isfinite(tried.result.value))
            continue; /* relu or a clamp hides its sum, or it has none */
        if (hides_term(problem, &tried) && own_data_bounds_elements(problem))
            tried.result = probe_likely_result(&probe, at);
        telling++;
        hiding += hides_term(problem, &tried);
        accepting_zero += tried.result.value != 0 && range_accepts(tried.result.stored, 0);
    }
    probe_close(&probe);
    if (2 * accepting_zero > telling)
        return WEAK_ACCEPTS_ZERO;
    return 2 * hiding > telling ? WEAK_HIDES_TERM : WEAK_NOT;
}

static bool has_few_bits(const struct view *view, const struct format *operands)
{
    const int64_t needed =
        min64(view->type->format->precision, operands ? operands->precision : 24);
    const int bits = (int)min64(FORMAT_BF16.precision, needed - 1);
    const int64_t total = view_count(view), count = min64(total, INPUTS_TRIED);
    for (int64_t i = 0; i < count; i++) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&view->dims, spread_position(total, count, i), at);
        const double x = view_get(view, at);
        if (isfinite(x) && x != 0 && fabs(x) >= ldexp(lowest_bit(x), bits))
            return false;
    }
    return true;
}

bool strength_lacks_precision(const struct problem *problem)
{
    const struct numerics *numerics = &problem->numerics;
    if (numerics->sequential || numerics->acc != &FORMAT_F32 || numerics->acc_bits ||
        (problem->op->convolves && conv_sums_integers(&problem->conv)) ||
        numerics->transform != REFOPS_TRANSFORM_NONE) /* where data=wide has few bits too */
        return false;
    for (const struct op_tensor *tensor = problem->op->tensors; tensor->view; tensor++) {
        const struct view *view = problem_view(problem, tensor->role);
        if (view && tensor->use == USE_INPUT && view->type->format &&
            !has_few_bits(view, numerics->operands))
            return false;
    }
    return true;
}
