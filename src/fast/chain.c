/* A chain: a slab is convolved, and then taken through the stages. Each window makes a new slab,
 * and the functions between windows work in place. */
#include "fast/operators.h"
#include "fast/pool_tiles.h"
#include "fast/slabs.h"

#include "core/integer.h"

#include <stdlib.h>

static const double SECONDS_PER_TAP = 100e-9;

/* A convpool's pooling counts as the first stage. */
struct stages {
    int count;
    struct stage all[1 + REFOPS_MAX_STAGES];
};

static void list_stages(struct stages *stages, const struct problem *problem)
{
    stages->count = 0;
    if (problem->op->pools)
        stages->all[stages->count++] = (struct stage){.op = REFOPS_POOL,
                                                      .input = problem->conv.dst.dims,
                                                      .output = problem->pool.dst.dims,
                                                      .pool = problem->pool};
    for (int i = 0; i < problem->chain.count; i++)
        stages->all[stages->count++] = problem->chain.stages[i];
}

struct window_plan {
    const struct work *work;
    const struct stage *stage;
    const struct targets *earlier;
    struct box outputs;
    int64_t count, per_task;
};

struct window_worker {
    struct work_record record;
    const struct window_plan *plan;
};

static void init(void *memory, const void *plan, struct allocator *allocator)
{
    (void)allocator;
    ((struct window_worker *)memory)->plan = plan;
}

/* stage_element, but from the slab. */
static struct result window_element(const struct window_plan *plan, const int64_t *at)
{
    const struct box window = stage_window(plan->stage, at);
    struct pooled pooled;
    pooled_start(&pooled, stage_pooling(plan->stage, at), NULL);
    int64_t tap[REFOPS_MAX_RANK] = {0};
    do {
        struct operand pixel = {0};
        box_locate(&window, tap, pixel.at);
        for (int axis = 0; axis < LOGICAL_RANK; axis++)
            pixel.padding |= pixel.at[axis] < 0 || pixel.at[axis] >= plan->stage->input.size[axis];
        pooled_add(&pooled, pixel,
                   pixel.padding ? result_single(0)
                                 : slab_read(plan->earlier, plan->work->carry, pixel.at));
    } while (shape_next(&window.count, tap));
    return pooled_finish(&pooled);
}

static void run(void *memory, int64_t task)
{
    struct window_worker *worker = memory;
    const struct window_plan *plan = worker->plan;
    const int64_t first = task * plan->per_task, end = min64(first + plan->per_task, plan->count);
    for (int64_t position = first; position < end; position++) {
        int64_t i[REFOPS_MAX_RANK] = {0}, at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&plan->outputs.count, position, i);
        box_locate(&plan->outputs, i, at);
        struct result result = window_element(plan, at);
        if (plan->work->carry)
            result.stored = result.carried;
        if (plan->work->stores)
            result = problem_stored(plan->work->problem, result);
        work_put(plan->work, &worker->record, at, result);
    }
    counters_add(&worker->record.counters,
                 (struct counters){end - first, end - first, end - first});
}

static enum fast_status plain_windows(const struct work *work, const struct stage *stage,
                                      const struct targets *earlier)
{
    const int64_t corner[REFOPS_MAX_RANK] = {work->slab.first_image, work->slab.first_channel};
    struct window_plan plan = {work, stage, earlier, box_of_element(LOGICAL_RANK, corner), 0, 0};
    plan.outputs.count = stage->output;
    plan.outputs.count.size[AXIS_N] = work->slab.images;
    plan.outputs.count.size[AXIS_C] = work->slab.channels;
    plan.count = shape_count(&plan.outputs.count);
    const struct box window = stage_window(stage, corner);
    const int64_t taps = shape_count(&window.count);
    plan.per_task = work_budget(work, ceil_div(512, taps));
    const struct team team = {
        &plan,
        work_workers(work, (double)plan.count * (double)taps * SECONDS_PER_TAP),
        ceil_div(plan.count, plan.per_task),
        sizeof(struct window_worker),
        init,
        run};
    return team_run(&team, work);
}

static enum fast_status run_window(const struct work *work, const struct stage *stage,
                                   const struct targets *earlier)
{
    struct problem problem = *work->problem;
    problem.pool = stage->pool;
    struct work pooling = *work;
    pooling.problem = &problem;
    const bool is_known = stage->op == REFOPS_POOL && pool_is_within_limits(&problem.pool);
    const enum fast_status status = is_known ? fast_pool_results(&pooling, earlier) : FAST_DECLINED;
    return status == FAST_DECLINED ? plain_windows(work, stage, earlier) : status;
}

/* The plain loops say at which output a fault shows. */
static enum fast_status convolve(const struct work *work)
{
    struct stages stages;
    list_stages(&stages, work->problem);
    struct work first = *work;
    first.carry = stages_need_carried(stages.all, stages.count, work->carry);
    const enum fast_status status = fast_conv(&first);
    return work->record->fault == FAULT_NONE ? status : FAST_DECLINED;
}

/* The stages from `first` that one pass takes: a window, or all the functions up to the next. */
static int pass_length(const struct stages *stages, int first)
{
    int end = first;
    while (end < stages->count && stages->all[end].op == REFOPS_ELEMWISE)
        end++;
    return (int)max64(end - first, 1);
}

static enum fast_status run_stages(const struct work *work, const struct targets *convolved)
{
    struct stages stages;
    list_stages(&stages, work->problem);
    struct slab_image images[2] = {0};
    const struct targets *earlier = convolved;
    struct work pass = *work;
    enum fast_status status = FAST_DONE;
    for (int first = 0, end, windows = 0; first < stages.count && status == FAST_DONE;
         first = end) {
        const struct stage *stage = &stages.all[first];
        end = first + pass_length(&stages, first);
        if (stage->output.size[AXIS_N] != stage->input.size[AXIS_N])
            pass.slab.images = 1;
        if (stage->output.size[AXIS_C] != stage->input.size[AXIS_C])
            pass.slab.channels = 1;
        const struct targets *later = end < stages.count ? earlier : &work->targets;
        if (end < stages.count && stage->op != REFOPS_ELEMWISE) {
            struct slab_image *image = &images[windows++ % 2];
            free(image->memory);
            if (!slab_image_make(image, &stage->output, convolved->value->type,
                                 convolved->lo != NULL, pass.slab))
                status = FAST_NO_MEMORY;
            later = &image->targets;
        }
        pass.targets = *later;
        pass.carry = stages_need_carried(stages.all + end, stages.count - end, work->carry);
        pass.stores = work->stores && end == stages.count;
        pass.progress_share = work->progress_share * (end - first) / stages.count;
        pass.progress_from = work->progress_from + work->progress_share * first / stages.count;
        if (status == FAST_DONE)
            status = stage->op == REFOPS_ELEMWISE
                         ? fast_functions(&pass, stage, end - first, earlier)
                         : run_window(&pass, stage, earlier);
        if (work->record->fault != FAULT_NONE)
            status = FAST_DECLINED;
        earlier = later;
    }
    free(images[0].memory);
    free(images[1].memory);
    return status;
}

enum fast_status fast_chain(const struct work *work)
{
    const struct conv *conv = &work->problem->conv;
    const int64_t *size = conv_output(conv)->dims.size, *last = work->problem->chain.dst.dims.size;
    /* A reduction needs all that it gathers. */
    const bool is_whole = last[AXIS_N] != size[AXIS_N];
    const struct slab_passes passes = {
        .dims = &conv_output(conv)->dims,
        .type = dtype_of(conv_output(conv)->type->is_integer ? REFOPS_I32 : REFOPS_F32),
        .intervals = work->targets.lo != NULL,
        .group_size = size[AXIS_C] / conv->groups,
        .least_planes = is_whole                       ? size[AXIS_N] * size[AXIS_C]
                        : last[AXIS_C] != size[AXIS_C] ? size[AXIS_C]
                                                       : 0,
        .produce = convolve,
        .consume = run_stages};
    return slabs_run(work, &passes);
}
