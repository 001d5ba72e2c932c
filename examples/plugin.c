/* A plug-in with two algorithms. It needs refops's headers, but not its library.
 *
 *     cc -shared -fPIC plugin.c my_kernels.c -o mine.so && refops check --backend ./mine.so */
#include "my_kernels.h"

static size_t packed_bytes(void *user, const refops_call *call)
{
    (void)user;
    return (size_t)(call->geometry->src_channels * call->geometry->dst_channels) * sizeof(float);
}

static const char *pointwise_usable(void *user, const refops_call *call)
{
    return packed_bytes(user, call) <= 32768 ? NULL : "the packed filter would not fit the cache";
}

static int run_pointwise(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    my_pointwise(call->src->data, call->filter->data, call->dst->data, call->workspace,
                 call->geometry);
    return 0;
}

static int run_direct(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    my_conv(call->src->data, call->filter->data, call->dst->data, call->geometry);
    return 0;
}

static const refops_algorithm ALGORITHMS[] = {
    {.size = sizeof(refops_algorithm),
     .name = "pointwise",
     .attributes = REFOPS_REPRODUCIBLE,
     .accepts = "conv kernel=1 stride=1 pad=0",
     .usable = pointwise_usable,
     .workspace_size = packed_bytes,
     .run = run_pointwise},
    {.size = sizeof(refops_algorithm),
     .name = "direct",
     .attributes = REFOPS_REPRODUCIBLE | REFOPS_NAIVE,
     .run = run_direct},
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend mine = {.size = sizeof mine,
                                        .name = "mine",
                                        .accepts = "conv layout=nhwc dtype=f32 groups=1",
                                        .algorithms = ALGORITHMS,
                                        .algorithm_count = sizeof ALGORITHMS / sizeof *ALGORITHMS};
    return &mine;
}
