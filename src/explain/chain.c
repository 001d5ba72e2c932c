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
    write_table_head(story->writer, "\telement\twith\treference\tmay store\tmay hand on");
    struct result result = {0};
    for (int i = 0; i <= chain->count && result.fault == FAULT_NONE; i++) {
        const struct stage *stage = i ? &chain->stages[i - 1] : NULL;
        result = result_after(story->problem, i, path[i]);
        write_row(story->writer,
                  text_of("%s\t%s\t%s\t%s\t%s\t%s",
                          stage ? stage_name(stage) : story->problem->op->name,
                          element_name("", &chain->dst, path[i]).text,
                          stage ? arguments_text(stage, path[i]).text : "-",
                          typed_text(type, result.value).text, range_text(type, result.stored).text,
                          i < chain->count ? range_text(type, result.carried).text : "-")
                      .text);
    }
    return result;
}
