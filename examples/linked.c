/* A whole harness: the program takes the options of `refops check`.
 *
 *     cc linked.c my_kernels.c -lrefops -lm -pthread -o linked && ./linked */
#include "my_kernels.h"

static int run(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)error;
    my_conv(call->src->data, call->filter->data, call->dst->data, call->geometry);
    return 0;
}

int main(int argc, char **argv)
{
    const refops_backend mine = {.size = sizeof mine,
                                 .name = "mine",
                                 .accepts = "conv layout=nhwc dtype=f32 groups=1",
                                 .run = run};
    return refops_main(&mine, argc, argv);
}
