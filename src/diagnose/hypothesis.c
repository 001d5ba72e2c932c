#include "diagnose/hypothesis.h"

#include "elemwise/quantised.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool hypothesis_say(struct hypothesis *hypothesis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(hypothesis->text, sizeof hypothesis->text, format, arguments);
    va_end(arguments);
    return true;
}

bool hypothesis_name_key(struct hypothesis *hypothesis, const char *key, const char *value)
{
    snprintf(hypothesis->key, sizeof hypothesis->key, "%s=%s", key, value);
    text_append(hypothesis->text, sizeof hypothesis->text, "; if that is meant, allow %s=%s", key,
                value);
    return true;
}

void hypothesis_start(struct hypothesis *hypothesis, const struct evidence *evidence,
                      const struct survey *survey)
{
    *hypothesis = (struct hypothesis){.evidence = evidence, .survey = survey};
    memcpy(&hypothesis->problem, evidence->problem, sizeof hypothesis->problem);
    memcpy(&hypothesis->got, evidence->got, sizeof hypothesis->got);
}

void hypothesis_release(struct hypothesis *hypothesis)
{
    for (enum role role = 0; role < ROLE_COUNT; role++)
        free(hypothesis->copies[role]);
}

void hypothesis_set_numerics(struct hypothesis *hypothesis, struct numerics numerics)
{
    struct problem *problem = &hypothesis->problem;
    problem->numerics = problem->conv.numerics = problem->pool.numerics = numerics;
    problem->elemwise.numerics = numerics;
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

/* It only saves time, so padding bytes that differ do no harm. */
bool hypothesis_changes_nothing(const struct hypothesis *hypothesis)
{
    const struct evidence *evidence = hypothesis->evidence;
    return hypothesis->twist == TWIST_NONE && hypothesis->finish == FINISH_NONE &&
           same_bytes(&hypothesis->problem, evidence->problem, sizeof hypothesis->problem) &&
           same_bytes(&hypothesis->got, evidence->got, sizeof hypothesis->got);
}

bool hypothesis_sums_floats(const struct hypothesis *hypothesis)
{
    const struct problem *problem = &hypothesis->problem;
    return problem->op->convolves && !problem->op->pools && !conv_sums_integers(&problem->conv);
}

static bool can_compute(const struct elemwise *elemwise)
{
    const bool divides_integers =
        elemwise->params.fn == REFOPS_DIV && elemwise->dst.type->is_integer;
    return !divides_integers && quantised_check(elemwise, NULL) == REFOPS_OK;
}

bool hypothesis_is_sound(const struct hypothesis *hypothesis)
{
    /* A twist retells one sum, and most finishes come straight after the first operator. */
    const struct chain *chain = &hypothesis->problem.chain;
    if ((hypothesis->twist != TWIST_NONE && chain_pools(chain)) ||
        (hypothesis->finish != FINISH_NONE && hypothesis->finish != FINISH_ADDED_TO_OLD &&
         chain->count))
        return false;
    for (int i = 0; i < chain->count; i++)
        if (chain->stages[i].op == REFOPS_ELEMWISE && !can_compute(&chain->stages[i].elemwise))
            return false;
    if (!can_compute(&hypothesis->problem.elemwise))
        return false;
    const struct pool *pool = &hypothesis->problem.pool;
    const refops_axis *const axes[] = {&pool->d, &pool->h, &pool->w};
    for (int i = 0; i < 3 && hypothesis->problem.op->pools; i++)
        if (pool->params.mode == REFOPS_POOL_AVG
                ? axis_taps_in_padded_image(axes[i], axes[i]->output - 1) == 0
                : axis_find_empty_window(axes[i]) != NO_OUTPUT)
            return false;
    return true;
}
