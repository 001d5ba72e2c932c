#include "suite/shrink_chain.h"

#include "case/data.h"
#include "case/stages.h"
#include "suite/staged.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct search {
    const struct shrinker *shrinker;
    struct shrunk *shrunk;
    struct case_spec original;
    unsigned b_axes[REFOPS_MAX_STAGES];            /* along which each stage's b varies */
    const struct choice *forms[REFOPS_MAX_STAGES]; /* of each b, if a pattern names it */
    unsigned dropped;                              /* stages, as bits */
    char first[SHRINK_LINE_SIZE]; /* the first operator of the last case that failed */
    bool stopped, found;
};

/* Puts the stages that are left after an operator, each with a b that fits. */
static bool attach_stages(const struct search *search, struct case_spec *spec)
{
    for (int i = 0; i < search->original.stage_count; i++) {
        struct case_spec stage;
        struct view result;
        if (search->dropped >> i & 1)
            continue;
        if (!staged_try(spec, NULL, &result))
            return false;
        case_get_stage(&search->original, i, &stage);
        struct source *b = &stage.sources[KEY_B];
        if (b->kind != SOURCE_NONE && b->kind != SOURCE_NUMBER)
            *b = search->forms[i] ? staged_b_of_form(&result, search->forms[i])
                                  : staged_b(&result, search->b_axes[i]);
        case_set_stage(spec, spec->stage_count, &stage);
    }
    return staged_try(spec, search->shrinker->accepts, NULL);
}

static enum shrink_answer try_with_stages(void *user, const char *first)
{
    struct search *search = user;
    struct case_spec spec;
    if (search->stopped)
        return SHRINK_STOP;
    if (case_parse(&spec, first, NULL, NULL) != REFOPS_OK || !attach_stages(search, &spec))
        return SHRINK_PASSES;
    char *line = case_text(&spec, CASE_SUITE);
    enum shrink_answer answer = SHRINK_PASSES;
    if (line && strlen(line) < SHRINK_LINE_SIZE) {
        search->shrunk->tries++;
        answer = search->shrinker->try_case(search->shrinker->user, line);
    }
    search->stopped = answer == SHRINK_STOP || search->shrunk->tries >= SHRINK_MAX_TRIES;
    if (answer == SHRINK_FAILS) {
        search->found = true;
        snprintf(search->shrunk->line, SHRINK_LINE_SIZE, "%s", line);
        memmove(search->first, first, strlen(first) + 1);
    }
    free(line);
    return answer;
}

static void shrink_first(struct search *search, const char *first, const struct problem *problem)
{
    const struct shrinker wrapper = {try_with_stages, search, search->shrinker->accepts};
    struct shrunk alone;
    shrink_case(first, problem, &wrapper, &alone);
}

static bool drop_stages(struct search *search)
{
    const unsigned before = search->dropped;
    for (int i = REFOPS_MAX_STAGES - 1; i >= 0 && *search->first; i--) {
        if (i >= search->original.stage_count)
            continue;
        const unsigned kept = search->dropped;
        search->dropped |= 1U << i;
        if (search->dropped != kept && try_with_stages(search, search->first) != SHRINK_FAILS)
            search->dropped = kept;
    }
    return search->dropped != before;
}

static bool plan_line(struct case_data *data, const char *line)
{
    const struct case_setup setup = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    data->inputs = NULL;
    return case_parse(&data->spec, line, NULL, NULL) == REFOPS_OK &&
           case_plan(data, &data->spec, &setup, NULL) == REFOPS_OK;
}

static int64_t input_elements(const char *line)
{
    struct case_data data;
    int64_t count = 0;
    const bool planned = plan_line(&data, line);
    for (enum role role = 0; planned && role < ROLE_COUNT; role++)
        if (case_generates(&data, role))
            count += view_count(problem_view(&data.problem, role));
    case_release(&data);
    return count;
}

static bool names_files(const struct case_spec *spec)
{
    for (int key = 0; key < SOURCE_KEY_COUNT; key++)
        if (spec->sources[key].kind == SOURCE_NPY || spec->sources[key].kind == SOURCE_RAW)
            return true;
    return false;
}

static const struct choice *named_form(const struct accepts *accepts, const struct chain *chain,
                                       int index)
{
    const struct sketch stage = sketch_of_stage(&chain->stages[index]);
    const struct choice *form = NULL;
    for (size_t i = 0; accepts && !form && i < accepts->count; i++) {
        const struct pattern *pattern = &accepts->patterns[i];
        const struct condition *forms = pattern->stage_count == chain->count
                                            ? pattern_condition(&pattern->stage_keys[index], KEY_B)
                                            : NULL;
        form = forms ? condition_choice(forms, &stage) : NULL;
    }
    return form;
}

static void find_b_axes(struct search *search, const struct chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        const struct stage *stage = &chain->stages[i];
        const struct view b =
            stage_b(stage) ? view_aligned(stage_b(stage), &stage->spread_b) : (struct view){0};
        for (int axis = 0; axis < b.dims.rank; axis++)
            search->b_axes[i] |= (unsigned)(b.dims.size[axis] > 1) << axis;
        search->forms[i] = named_form(search->shrinker->accepts, chain, i);
    }
}

bool shrink_chain(const char *line, const struct problem *problem, const struct shrinker *shrinker,
                  struct shrunk *shrunk)
{
    if (!problem->chain.count)
        return shrink_case(line, problem, shrinker, shrunk);
    struct search search = {.shrinker = shrinker, .shrunk = shrunk};
    *shrunk = (struct shrunk){0};
    if (case_parse(&search.original, line, NULL, NULL) != REFOPS_OK)
        return false;
    find_b_axes(&search, &problem->chain);

    struct case_spec spec = search.original;
    spec.stage_count = 0;
    char *first = case_text(&spec, CASE_SUITE);
    if (!first)
        return false;
    if (!names_files(&spec) && strlen(first) < sizeof search.first)
        memcpy(search.first, first, strlen(first) + 1);
    drop_stages(&search);
    shrink_first(&search, first, problem);
    free(first);

    /* A stage may have mattered only at the larger size, and may have kept the case large. */
    struct case_data data;
    if (drop_stages(&search)) {
        if (plan_line(&data, search.first))
            shrink_first(&search, search.first, &data.problem);
        case_release(&data);
    }
    if (search.found)
        shrunk->input_elements = input_elements(shrunk->line);
    return search.found;
}
