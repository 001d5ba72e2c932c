#include "chain/chain.h"

#include "core/integer.h"

bool chain_pools(const struct chain *chain)
{
    for (int i = 0; i < chain->count; i++)
        if (chain->stages[i].op != REFOPS_ELEMWISE)
            return true;
    return false;
}

struct box box_of_element(int rank, const int64_t *at)
{
    struct box box = {.count.rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        box.first[axis] = at[axis];
        box.step[axis] = box.count.size[axis] = 1;
    }
    return box;
}

void box_locate(const struct box *box, const int64_t *i, int64_t *at)
{
    for (int axis = 0; axis < box->count.rank; axis++)
        at[axis] = box->first[axis] + i[axis] * box->step[axis];
}

/* Where `at` comes in the row-major order of a box with steps of 1; -1 if it lies outside. */
static int64_t box_position(const struct box *box, const int64_t *at)
{
    int64_t position = 0;
    for (int axis = 0; axis < box->count.rank; axis++) {
        const int64_t i = at[axis] - box->first[axis];
        if (i < 0 || i >= box->count.size[axis])
            return -1;
        position = position * box->count.size[axis] + i;
    }
    return position;
}

/* The spatial axes are the last ones, also of an array that has no layout. */
struct box stage_window(const struct stage *stage, const int64_t *at)
{
    const int rank = stage->input.rank;
    struct box window = box_of_element(rank, at);
    if (stage->op == REFOPS_REDUCE) {
        for (int axis = 0; axis < rank; axis++)
            window.count.size[axis] = stage->input.size[axis] / stage->output.size[axis];
    } else if (stage->op != REFOPS_ELEMWISE) {
        const refops_axis *const axes[] = {&stage->pool.w, &stage->pool.h, &stage->pool.d};
        for (int i = 0, axis = rank - 1; i < min64(stage->pool.spatial_rank, 3); i++, axis--) {
            const refops_axis own = axis_window(axes[i], window.first[axis]);
            window.first[axis] = axis_input(&own, window.first[axis], 0);
            window.step[axis] = own.dilation;
            window.count.size[axis] = own.taps;
        }
    }
    return window;
}

struct pooling stage_pooling(const struct stage *stage, const int64_t *at)
{
    if (stage->op == REFOPS_REDUCE) {
        const struct elemwise *reduce = &stage->elemwise;
        const refops_reduction reduction = reduce->params.reduction;
        return (struct pooling){
            .numerics = &reduce->numerics,
            .type = reduce->dst.type,
            .extreme = reduction_adds(reduction) ? 0 : (int)reduce_sign(reduce),
            .divisor = reduction == REFOPS_REDUCE_MEAN ? reduce_window_terms(reduce) : 0};
    }
    const int spatial_rank = stage->pool.spatial_rank;
    const int64_t *end = at + stage->input.rank;
    return pooling_of(&stage->pool, spatial_rank > 2 ? end[-3] : 0, spatial_rank > 1 ? end[-2] : 0,
                      end[-1]);
}

/* Windows move on with their outputs, so the first and the last decide. */
struct box stage_reach(const struct stage *stage, const struct box *outputs)
{
    const int rank = outputs->count.rank;
    int64_t last[REFOPS_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        last[axis] = outputs->first[axis] + outputs->count.size[axis] - 1;
    const struct box low = stage_window(stage, outputs->first), high = stage_window(stage, last);

    struct box reach = *outputs;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t edge = stage->input.size[axis] - 1;
        const int64_t end = high.first[axis] + (high.count.size[axis] - 1) * high.step[axis];
        reach.first[axis] = min64(max64(low.first[axis], 0), edge);
        reach.count.size[axis] = min64(max64(end, 0), edge) - reach.first[axis] + 1;
    }
    return reach;
}

struct operand stage_read_b(const struct stage *stage, const int64_t *at)
{
    struct operand b = {.view = stage_b(stage)};
    if (b.view) {
        b.offset = view_offset(&stage->spread_b, at);
        b.value =
            dtype_load(b.view->type, (const char *)b.view->data + b.offset * b.view->type->bytes);
    }
    return b;
}

struct result stage_function(const struct stage *stage, const int64_t *at, struct result earlier,
                             struct trace *trace)
{
    return elemwise_after(&stage->elemwise, earlier, stage_read_b(stage, at), trace);
}

/* out[at] is the extreme, the sum or the average of the results in its window, or else a function
 * of the one result there. */
struct result stage_element(const struct stage *stage, const int64_t *at, const struct box *inputs,
                            const struct result *earlier, struct trace *trace)
{
    if (stage->op == REFOPS_ELEMWISE)
        return stage_function(stage, at, earlier[box_position(inputs, at)], trace);

    const struct box window = stage_window(stage, at);
    struct pooled pooled;
    pooled_start(&pooled, stage_pooling(stage, at), trace);
    int64_t tap[REFOPS_MAX_RANK] = {0}, input[REFOPS_MAX_RANK] = {0};
    do {
        box_locate(&window, tap, input);
        const int64_t position = box_position(inputs, input);
        pooled_add(&pooled, (struct operand){.padding = position < 0},
                   position < 0 ? result_single(0) : earlier[position]);
    } while (shape_next(&window.count, tap));
    return trace_stage(trace, stage_name(stage), pooled_finish(&pooled));
}
