/* A plug-in for testing the harness. Each algorithm is a 1-D convolution with the fault that it is
 * named after. FAULTY_OPEN in the environment makes loading, `open` or `close` misbehave. */
#include <refops.h>

#include <fenv.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t opened_in;
static bool device_is_lost;

static float *at(const refops_tensor *tensor, int64_t a, int64_t b, int64_t c)
{
    const int64_t *strides = tensor->strides;
    return (float *)tensor->data + a * strides[0] + b * strides[1] + c * strides[2];
}

static int64_t count(const refops_tensor *tensor)
{
    return tensor->shape[0] * tensor->shape[1] * tensor->shape[2];
}

static float *last(const refops_tensor *tensor)
{
    return at(tensor, tensor->shape[0] - 1, tensor->shape[1] - 1, tensor->shape[2] - 1);
}

static refops_tensor as_if_dense(const refops_tensor *tensor)
{
    refops_tensor dense = *tensor;
    dense.strides[2] = 1;
    dense.strides[1] = tensor->shape[2];
    dense.strides[0] = tensor->shape[1] * tensor->shape[2];
    return dense;
}

/* `kept` is the share of the old output that is added to the new. */
static void convolve(const refops_tensor *src, const refops_tensor *filter,
                     const refops_tensor *dst, refops_fn act, const float *kept)
{
    for (int64_t i = 0; i < count(dst); i++) {
        const int64_t ow = i % dst->shape[2], oc = i / dst->shape[2] % dst->shape[1];
        const int64_t n = i / dst->shape[2] / dst->shape[1];
        float sum = kept ? *kept * *at(dst, n, oc, ow) : 0;
        for (int64_t ic = 0; ic < src->shape[1]; ic++)
            for (int64_t k = 0; k < filter->shape[2]; k++)
                sum += *at(src, n, ic, ow + k) * *at(filter, oc, ic, k);
        *at(dst, n, oc, ow) = act == REFOPS_RELU && sum < 0 ? 0 : sum;
    }
}

static void touch(const float *address)
{
    (void)*(const volatile float *)address;
}

static bool is(const void *user, const char *name)
{
    return strcmp(user, name) == 0;
}

/* Keeps the filter, or the activation, for as long as the filter's address and size stay. */
static void use_stale_plan(const void *user, refops_tensor *filter, refops_fn *act)
{
    static float packed[4096];
    static const void *address;
    static int64_t size;
    static refops_fn planned_act;
    if (!filter->data || count(filter) > 4096)
        return;
    if (address != filter->data || size != count(filter)) {
        address = filter->data;
        size = count(filter);
        planned_act = *act;
        memcpy(packed, filter->data, (size_t)size * sizeof *packed);
    }
    if (is(user, "stale-filter"))
        filter->data = packed;
    else
        *act = planned_act;
}

static void misuse_memory(const void *user, const refops_call *call)
{
    float *workspace = call->workspace;
    if (is(user, "store-after") || (is(user, "relu-overrun") && call->conv->act == REFOPS_RELU))
        last(call->dst)[1] = 0;
    if (is(user, "store-and-decline"))
        last(call->dst)[1] = 0;
    if (is(user, "store-before"))
        at(call->dst, 0, 0, 0)[-2] = 0;
    if (is(user, "store-in-gap") && call->dst->strides[2] == 2 && count(call->dst) > 1)
        at(call->dst, 0, 0, 0)[1] = 0;
    if (is(user, "load-after") || is(user, "within-slack"))
        touch(last(call->src) + 4);
    if (is(user, "within-slack"))
        touch(last(call->dst) + 4);
    if (is(user, "beyond-slack"))
        touch(last(call->src) + 5);
    if (is(user, "load-before"))
        touch(at(call->filter, 0, 0, 0) - 1);
    if (is(user, "sums-beyond"))
        *last(call->dst) += 0 * last(call->src)[1];
    if (is(user, "changes-input"))
        *last(call->filter) += 1;
    if (is(user, "workspace-overrun"))
        workspace[call->workspace_bytes / sizeof *workspace] = 0;
    if (is(user, "workspace-unset"))
        *last(call->dst) += *workspace;
    if ((is(user, "assumes-aligned") || is(user, "aligned")) && (uintptr_t)call->src->data % 64)
        *last(call->dst) += 1;
}

static int misbehave(const void *user, const refops_call *call, refops_error *error)
{
    static unsigned calls;
    const bool is_wide = call->src->shape[2] >= 5;
    calls++;
    if (is(user, "crash") && is_wide)
        abort();
    if (is(user, "exits") && is_wide)
        _exit(0);
    const char *sign = getenv("FAULTY_HANGS");
    if (is(user, "hang") && is_wide && sign)
        mkdir(sign, S_IRWXU); /* tells the test that it has come to this */
    while ((is(user, "hang") && is_wide) || getenv("FAULTY_ALL_HANG"))
        pause();
    if (is(user, "wide-wrong") && is_wide)
        *last(call->dst) += 1;
    if (is(user, "relu-wrong") && call->conv->act == REFOPS_RELU)
        *last(call->dst) += 1;
    if (is(user, "wears-out") && calls == 12)
        *last(call->dst) += 1;
    if (is(user, "unstable") && calls % 2)
        for (int64_t i = 0; i < count(call->dst); i++)
            if (((float *)call->dst->data)[i] == 0)
                ((float *)call->dst->data)[i] = -0.0F;
    if (is(user, "chatty"))
        puts("hello from the kernel");
    if (is(user, "declines") || is(user, "store-and-decline") ||
        (is(user, "declines-later") && calls > 1))
        return REFOPS_UNSUPPORTED;
    device_is_lost = device_is_lost || (is(user, "error") && is_wide);
    if (!device_is_lost && opened_in == getpid())
        return 0;
    snprintf(error->message, sizeof error->message, "lost <\"it\"> & #1 \\ \x1b\xff\n\xc3\xa9");
    return -1;
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    static const float ALL = 1, NONE = 0;
    refops_tensor src = *call->src, filter = *call->filter;
    refops_fn act = call->conv->act;
    const float unwritten = *last(call->dst);
    if (is(user, "assumes-dense"))
        src = as_if_dense(&src);
    for (int axis = 0; axis < 3 && is(user, "no-broadcast"); axis++)
        if (src.strides[axis] == 0)
            src.strides[axis] = 1;
    if (is(user, "stale-filter") || is(user, "stale-act"))
        use_stale_plan(user, &filter, &act);

    const float *kept = is(user, "accumulates") ? &ALL : NULL;
    convolve(&src, &filter, call->dst, act, is(user, "beta-zero") ? &NONE : kept);
    if (is(user, "skips-last"))
        *last(call->dst) = unwritten;
    if (is(user, "leaves-rounding"))
        fesetround(FE_UPWARD);
    misuse_memory(user, call);
    return misbehave(user, call, error);
}

static const char *usable(void *user, const refops_call *call)
{
    (void)call;
    return is(user, "never") ? "needs a better processor" : NULL;
}

static size_t workspace_size(void *user, const refops_call *call)
{
    (void)call;
    return strncmp(user, "workspace", strlen("workspace")) == 0 ? 48 : 0;
}

static bool asked_to(const char *what)
{
    const char *wish = getenv("FAULTY_OPEN");
    return wish && strcmp(wish, what) == 0;
}

static int open_device(void *user, refops_error *error)
{
    (void)user;
    opened_in = getpid();
    if (asked_to("count"))
        fputs("[opened]", stderr);
    if (asked_to("exit"))
        exit(0);
    if (asked_to("crash"))
        abort();
    snprintf(error->message, sizeof error->message, "no device is plugged in");
    return asked_to("decline") ? REFOPS_UNSUPPORTED : 0;
}

static void close_device(void *user)
{
    (void)user;
    if (asked_to("close"))
        abort();
}

__attribute__((constructor)) static void load(void)
{
    if (asked_to("load-exit"))
        exit(0);
    if (asked_to("load-_exit"))
        _exit(0);
    if (asked_to("banner"))
        puts("faulty is loaded");
    if (asked_to("locale") && !setlocale(LC_ALL, "de_DE.UTF-8"))
        abort();
}

__attribute__((destructor)) static void unload(void)
{
    if (asked_to("banner"))
        puts("faulty is unloaded");
    if (asked_to("unload-_exit"))
        _exit(0);
}

#define ALGORITHM(its_name, ...)                                                                   \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .user = (its_name), .run = run,      \
        .usable = usable, .workspace_size = workspace_size, __VA_ARGS__                            \
    }
#define DENSE(its_name) ALGORITHM(its_name, .attributes = 0)

static const refops_algorithm ALGORITHMS[] = {
    ALGORITHM("right", .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED),
    ALGORITHM("within-slack", .read_slack = 16),
    ALGORITHM("beyond-slack", .read_slack = 16),
    ALGORITHM("aligned", .alignment = 64),
    ALGORITHM("unstable", .attributes = REFOPS_REPRODUCIBLE),
    ALGORITHM("assumes-dense", .attributes = REFOPS_STRIDED),
    ALGORITHM("no-broadcast", .attributes = REFOPS_STRIDED),
    ALGORITHM("store-in-gap", .attributes = REFOPS_STRIDED),
    ALGORITHM("wide-wrong", .allow = "operands=tf32"),
    DENSE("store-after"),
    DENSE("store-and-decline"),
    DENSE("store-before"),
    DENSE("load-after"),
    DENSE("load-before"),
    DENSE("sums-beyond"),
    DENSE("changes-input"),
    DENSE("workspace-overrun"),
    DENSE("workspace-unset"),
    DENSE("assumes-aligned"),
    DENSE("accumulates"),
    DENSE("beta-zero"),
    DENSE("skips-last"),
    DENSE("stale-filter"),
    DENSE("stale-act"),
    DENSE("relu-wrong"),
    DENSE("relu-overrun"),
    DENSE("wears-out"),
    DENSE("leaves-rounding"),
    DENSE("crash"),
    DENSE("exits"),
    DENSE("hang"),
    DENSE("error"),
    DENSE("chatty"),
    DENSE("declines"),
    DENSE("declines-later"),
    DENSE("never"),
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend faulty = {
        .size = sizeof faulty,
        .name = "faulty",
        .accepts = "conv rank=1 stride=1 dilation=1 pad=0 groups=1 act={identity,relu}",
        .algorithms = ALGORITHMS,
        .algorithm_count = sizeof ALGORITHMS / sizeof *ALGORITHMS,
        .open = open_device,
        .close = close_device};
    return &faulty;
}
