/* A chain's story follows one result of the first operator through the stages, to the element. */
#include "explain/parts.h"

#include "core/integer.h"
#include "op/chained.h"

#include <inttypes.h>
#include <string.h>

/* The result at `at` after `count` stages. */
static struct result result_after(const struct problem *problem, int count, const int64_t *at)
{
    struct problem shorter = *problem;
    shorter.chain.count = count;
    return problem_unstored(&shorter, at, NULL);
}

/* The middle tap of the window, or the nearest pixel if that is padding. */
static void pick_input(const struct stage *stage, const int64_t *at, int64_t *input)
{
    const struct box window = stage_window(stage, at);
    for (int axis = 0; axis < stage->input.rank; axis++) {
        const int64_t middle = window.first[axis] + window.count.size[axis] / 2 * window.step[axis];
        input[axis] = min64(max64(middle, 0), stage->input.size[axis] - 1);
    }
}

void find_chain_path(const struct story *story, chain_path path)
{
    const struct chain *chain = &story->problem->chain;
    memcpy(path[chain->count], story->at, (size_t)chain->dst.dims.rank * sizeof *story->at);
    for (int i = chain->count - 1; i >= 0; i--)
        pick_input(&chain->stages[i], path[i + 1], path[i]);
}

static struct text arguments_text(const struct stage *stage, const int64_t *at)
{
    if (stage->op != REFOPS_ELEMWISE) {
        const struct box window = stage_window(stage, at);
        return text_of("%" PRId64 " taps", shape_count(&window.count));
    }
    const struct operand b = stage_read_b(stage, at);
    return b.view ? text_of("b = %s", typed_text(b.view->type, b.value).text) : text_of("-");
}

/* The name of the element of b that goes with `at`; "-" if there is none. */
static struct text b_name(const struct stage *stage, const int64_t *at)
{
    if (!stage || !stage_b(stage))
        return text_of("-");
    const struct view b = view_dense_like(stage_b(stage), NULL);
    const struct view spread = view_broadcast(&b, &stage->spread_b);
    int64_t own[REFOPS_MAX_RANK] = {0};
    shape_unravel(&b.dims, view_offset(&spread, at), own);
    return element_name(role_name(b.role), &b, own);
}

/* A page lights up the cells that a row names. */
static struct text element_cells(const struct story *story, int stages, const int64_t *at)
{
    const struct chain *chain = &story->problem->chain;
    if (!story->writer->for_page)
        return element_name("", &chain->dst, at);
    return text_of("%s\t%s",
                   element_name(result_name(story->problem, stages).text, &chain->dst, at).text,
                   b_name(stages ? &chain->stages[stages - 1] : NULL, at).text);
}

struct result tell_chain(const struct story *story, chain_path path)
{
    const struct chain *chain = &story->problem->chain;
    const struct dtype *type = chain->dst.type;
    write_heading(story->writer, "Stages");
    write_line(story->writer,
               "The reference rounds each stage to %s. A kernel may instead hand on anything in "
               "the last column, from which the next interval follows.%s",
               type->name,
               chain_pools(chain) ? " The row before a window shows one result near its middle."
                                  : "");
    write_table_head(story->writer, text_of("\telement%s\twith\treference\tmay store\tmay hand on",
                                            story->writer->for_page ? "\treads" : "")
                                        .text);
    struct result result = {0};
    for (int i = 0; i <= chain->count && result.fault == FAULT_NONE; i++) {
        const struct stage *stage = i ? &chain->stages[i - 1] : NULL;
        result = result_after(story->problem, i, path[i]);
        write_row(story->writer,
                  text_of("%s\t%s\t%s\t%s\t%s\t%s",
                          stage ? stage_name(stage) : story->problem->op->name,
                          element_cells(story, i, path[i]).text,
                          stage ? arguments_text(stage, path[i]).text : "-",
                          typed_text(type, result.value).text, range_text(type, result.stored).text,
                          i < chain->count ? range_text(type, result.carried).text : "-")
                      .text);
    }
    return result;
}
