#include "op/chained.h"

#include "core/integer.h"

#include <stdlib.h>

static const int64_t ORIGIN[REFOPS_MAX_RANK];

void chained_boxes(const struct chain *chain, const struct box *outputs,
                   struct box boxes[REFOPS_MAX_STAGES + 1])
{
    boxes[chain->count] = *outputs;
    for (int i = chain->count - 1; i >= 0; i--)
        boxes[i] = stage_reach(&chain->stages[i], &boxes[i + 1]);
}

static bool pools_axis(const struct chain *chain, int axis)
{
    for (const struct stage *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
        const struct box window = stage_window(stage, ORIGIN);
        if (stage->input.size[axis] != stage->output.size[axis] || window.first[axis] != 0 ||
            window.count.size[axis] > 1 || (axis >= AXIS_D && stage->op != REFOPS_ELEMWISE))
            return true;
    }
    return false;
}

struct shape chained_tiles(const struct chain *chain)
{
    struct shape tiles = chain->dst.dims;
    for (int axis = 0; axis < tiles.rank; axis++)
        if (pools_axis(chain, axis))
            tiles.size[axis] = 1;
    return tiles;
}

struct box chained_tile(const struct chain *chain, const int64_t *corner)
{
    const struct shape *dims = &chain->dst.dims;
    const struct shape tiles = chained_tiles(chain);
    struct box tile = box_of_element(dims->rank, corner);
    for (int axis = 0; axis < dims->rank; axis++)
        tile.count.size[axis] = dims->size[axis] / tiles.size[axis];
    return tile;
}

static int64_t largest_box(const struct chain *chain, const struct box *boxes)
{
    int64_t largest = 1;
    for (int i = 0; i <= chain->count; i++)
        largest = max64(largest, shape_count(&boxes[i].count));
    return largest;
}

/* A convpool keeps a plane of its convolution, if the box holds whole planes of its output. */
static int64_t plane_results(const struct problem *problem, const struct box *box)
{
    bool keeps = problem->op->id == REFOPS_CONVPOOL;
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        keeps &= box->count.size[axis] == problem->pool.dst.dims.size[axis];
    return keeps ? convpool_plane_bytes(&problem->conv) / (int64_t)sizeof(struct result) : 0;
}

/* A stage's input, its output, and that plane. */
int64_t chained_bytes(const struct problem *problem, const struct box *outputs)
{
    struct box boxes[REFOPS_MAX_STAGES + 1];
    chained_boxes(&problem->chain, outputs, boxes);
    return (2 * largest_box(&problem->chain, boxes) + plane_results(problem, &boxes[0])) *
           (int64_t)sizeof(struct result);
}

static void compute_first(const struct problem *problem, const struct box *box,
                          struct result *results, struct result *plane, struct trace *trace)
{
    int64_t i[REFOPS_MAX_RANK] = {0}, at[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(box, i, at);
        if (plane && at[AXIS_D] == 0 && at[AXIS_H] == 0 && at[AXIS_W] == 0)
            convpool_fill_plane(&problem->conv, at[AXIS_N], at[AXIS_C], plane);
        *results++ = plane ? convpool_element(&problem->conv, &problem->pool, plane, at, trace)
                           : problem->op->element(problem, at, trace);
    } while (shape_next(&box->count, i));
}

/* boxes[0] is that of `earlier`, and boxes[1] that of `results`. */
static void compute_stage(const struct stage *stage, const struct box *boxes,
                          const struct result *earlier, struct result *results, struct trace *trace)
{
    int64_t i[REFOPS_MAX_RANK] = {0}, at[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(&boxes[1], i, at);
        *results++ = stage_element(stage, at, &boxes[0], earlier, trace);
    } while (shape_next(&boxes[1].count, i));
}

const struct result *chained_compute(const struct problem *problem, const struct box *outputs,
                                     struct result *scratch, struct trace *trace)
{
    const struct chain *chain = &problem->chain;
    struct box boxes[REFOPS_MAX_STAGES + 1];
    chained_boxes(chain, outputs, boxes);
    const int64_t half = largest_box(chain, boxes);
    struct result *const halves[] = {scratch, scratch + half};
    struct result *plane = plane_results(problem, &boxes[0]) ? scratch + 2 * half : NULL;

    compute_first(problem, &boxes[0], halves[0], plane, trace);
    for (int i = 0; i < chain->count; i++)
        compute_stage(&chain->stages[i], &boxes[i], halves[i % 2], halves[(i + 1) % 2], trace);
    return halves[chain->count % 2];
}

struct result chained_element(const struct problem *problem, const int64_t *at, struct trace *trace)
{
    const struct box element = box_of_element(problem->chain.dst.dims.rank, at);
    struct result *scratch = malloc((size_t)max64(chained_bytes(problem, &element), 1));
    if (!scratch)
        return (struct result){0, range_unjudged(), range_unjudged(), FAULT_NO_MEMORY};
    const struct result result = *chained_compute(problem, &element, scratch, trace);
    free(scratch);
    return result;
}

int64_t chained_terms(const struct chain *chain)
{
    int64_t terms = 0;
    for (const struct stage *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
        const struct box window = stage_window(stage, ORIGIN);
        terms = saturating_add(
            terms, saturating_mul(shape_count(&stage->output), shape_count(&window.count)));
    }
    return terms;
}

int64_t chained_reach(const struct chain *chain)
{
    int64_t middle[REFOPS_MAX_RANK] = {0};
    for (int axis = 0; axis < chain->dst.dims.rank; axis++)
        middle[axis] = chain->dst.dims.size[axis] / 2;
    const struct box element = box_of_element(chain->dst.dims.rank, middle);
    struct box boxes[REFOPS_MAX_STAGES + 1];
    chained_boxes(chain, &element, boxes);
    return shape_count(&boxes[0].count);
}
