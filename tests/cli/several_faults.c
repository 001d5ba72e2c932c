/* A plug-in for testing the report. Each algorithm is a 1-D convolution and maximum with the
 * habits and faults that its name lists. */
#include <refops.h>

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static bool has(const void *user, const char *habit)
{
    return strstr(user, habit) != NULL;
}

static float *at(const refops_tensor *tensor, int64_t a, int64_t b, int64_t c)
{
    return (float *)tensor->data + (a * tensor->shape[1] + b) * tensor->shape[2] + c;
}

struct habits {
    bool flushes, tf32, drops_term, ignores_nan;
};

static float operand(const struct habits *habits, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (habits->tf32 && isfinite(value))
        bits &= ~(uint32_t)0x1fff;
    memcpy(&value, &bits, sizeof bits);
    return habits->flushes && fabsf(value) < FLT_MIN ? 0 : value;
}

static float sum_at(const struct habits *habits, const refops_call *call, int64_t n, int64_t oc,
                    int64_t ow)
{
    const refops_axis *axis = &call->geometry->conv[2];
    float sum = 0;
    for (int64_t ic = 0; ic < call->src->shape[1]; ic++)
        for (int64_t k = 0; k < axis->taps; k++) {
            const int64_t iw = ow * axis->stride + k * axis->dilation - axis->pad_begin;
            const float pixel = iw >= 0 && iw < axis->input ? *at(call->src, n, ic, iw) : 0;
            if (iw >= 0 && iw < axis->input && !(habits->drops_term && ic * axis->taps + k == 40))
                sum += operand(habits, pixel) * operand(habits, *at(call->filter, oc, ic, k));
        }
    return habits->flushes && fabsf(sum) < FLT_MIN ? 0 : sum;
}

static float maximum_at(const struct habits *habits, const refops_call *call, int64_t n, int64_t c,
                        int64_t ow)
{
    const refops_axis *axis = &call->geometry->pool[2];
    float best = -INFINITY;
    for (int64_t k = 0; k < axis->taps; k++) {
        const int64_t iw = ow * axis->stride + k * axis->dilation - axis->pad_begin;
        if (iw < 0 || iw >= axis->input)
            continue;
        const float pixel = operand(habits, *at(call->src, n, c, iw));
        if (isnan(pixel) && !habits->ignores_nan)
            return pixel;
        best = fmaxf(best, pixel);
    }
    return best;
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    const refops_tensor *src = call->src, *dst = call->dst;
    const refops_axis *axis = call->filter ? &call->geometry->conv[2] : &call->geometry->pool[2];
    const struct habits habits = {has(user, "flush"), has(user, "tf32") && call->filter,
                                  has(user, "drop"),
                                  has(user, "nan") || (has(user, "fickle") && axis->input % 2)};
    for (int64_t n = 0; n < dst->shape[0]; n++)
        for (int64_t c = 0; c < dst->shape[1]; c++)
            for (int64_t ow = 0; ow < dst->shape[2]; ow++)
                *at(dst, n, c, ow) = (call->filter ? sum_at : maximum_at)(&habits, call, n, c, ow);

    float *first = dst->data;
    if (has(user, "overread") && src->shape[1] >= 3)
        (void)*(const volatile float *)at(src, src->shape[0], 0, 143);
    if (has(user, "stride") && axis->stride > 1)
        *first += 1;
    if (has(user, "dilation") && axis->dilation > 1)
        *first += 1;
    if (has(user, "lopsided") && axis->pad_begin != axis->pad_end)
        *first += 1;
    if (has(user, "zeroes") && axis->input > 4)
        *first = 0;
    if (has(user, "nudge"))
        *first = nextafterf(*first, INFINITY);
    if (has(user, "blank"))
        memset(first, 0, (size_t)(dst->shape[0] * dst->shape[1] * dst->shape[2]) * sizeof *first);
    if (!has(user, "error") || axis->input > 3)
        return 0;
    snprintf(error->message, sizeof error->message, "a row of %d is too short", (int)axis->input);
    return -1;
}

#define ALGORITHM(its_name, ...)                                                                   \
    {                                                                                              \
        .size = sizeof(refops_algorithm), .name = (its_name), .user = (its_name), .run = run,      \
        __VA_ARGS__                                                                                \
    }
#define PLAIN(its_name) ALGORITHM(its_name, .attributes = 0)

static const refops_algorithm ALGORITHMS[] = {
    PLAIN("right"),
    PLAIN("nan-overread"),
    PLAIN("fickle"),
    PLAIN("flush"),
    PLAIN("flush-stride"),
    PLAIN("stride-dilation"),
    PLAIN("stride-error"),
    PLAIN("stride-lopsided"),
    PLAIN("tf32"),
    PLAIN("drop"),
    PLAIN("zeroes"),
    PLAIN("blank"),
    PLAIN("nudge"),
    ALGORITHM("blank-and-large",
              .accepts = "conv channels=64 out_channels=16 kernel=8 stride=1 size=16"),
    ALGORITHM("flush-nan", .allow = "nan=propagate round=even"),
    ALGORITHM("flush-nan-declared", .allow = "round=even ftz=1 nan=ignore"),
    ALGORITHM("tf32-declared", .allow = "operands=tf32"),
    ALGORITHM("contradictory", .accepts = "conv groups=2"),
    ALGORITHM("unnamed-mix", .accepts = "conv dtype=u8 filter_dtype=i8 dst_dtype=f32"),
    ALGORITHM("only-pools", .accepts = "pool"),
};

const refops_backend *refops_plugin_v1(void)
{
    static const refops_backend several = {.size = sizeof several,
                                           .name = "several",
                                           .accepts = "conv rank=1 groups=1; pool rank=1 mode=max",
                                           .algorithms = ALGORITHMS,
                                           .algorithm_count =
                                               sizeof ALGORITHMS / sizeof *ALGORITHMS};
    return &several;
}
