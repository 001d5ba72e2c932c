#include "convpool.h"

#include "conv_f32.h"
#include "pool.h"

struct convpool {
    struct conv_f32 conv;
    struct pool_plan pool;
    struct work work;
};

static struct convpool convpool_plan(const refops_call *call)
{
    struct convpool plan = {.conv = conv_f32_plan(call), .pool = pool_plan(call)};
    plan.work = conv_f32_work(&plan.conv, CONV_F32_CHANNELS * plan.pool.src_plane_bytes +
                                              plan.pool.scratch_bytes);
    return plan;
}

static void convolve_and_pool(const void *argument, int64_t first, int64_t end, void *scratch)
{
    const struct convpool *plan = argument;
    const refops_call *call = plan->conv.call;
    uint8_t *planes = (uint8_t *)scratch + conv_f32_scratch_bytes(&plan->conv);
    uint8_t *pool_scratch = planes + CONV_F32_CHANNELS * plan->pool.src_plane_bytes;
    pool_prepare_scratch(&plan->pool, pool_scratch);
    for (int64_t task = first; task < end; task++) {
        const struct channel_block block = conv_f32_task(&plan->conv, task);
        conv_f32_block(&plan->conv, block, (float *)planes, scratch);
        for (int64_t c = 0; c < block.count; c++) {
            const int64_t plane = block.n * call->geometry->dst_channels + block.first_oc + c;
            pool_plane(&plan->pool, planes + c * plan->pool.src_plane_bytes,
                       (uint8_t *)call->dst->data + plane * plan->pool.dst_plane_bytes,
                       pool_scratch);
        }
    }
}

size_t convpool_workspace_size(void *user, const refops_call *call)
{
    (void)user;
    const struct convpool plan = convpool_plan(call);
    return work_bytes(&plan.work);
}

int convpool_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    struct convpool plan = convpool_plan(call);
    const int status = work_check(&plan.work, call, error);
    if (status != REFOPS_OK)
        return status;
    conv_f32_prepare(&plan.conv, &plan.work);
    work_run(&plan.work, call, plan.work.tasks, convolve_and_pool, &plan);
    return REFOPS_OK;
}
