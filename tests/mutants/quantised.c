/* A kernel for 16x8 and 4-bit convolutions and for quantised functions, with one fault at a time.
 * `quantised_mutant NAME ARGUMENTS...` is `refops check` on it; alone, it lists names and causes.
 * It shares no code with the oracle. */
#include "common/element.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum fault {
    HONEST,
    SUM_IN_I32,
    BIAS_CUT,
    BIAS_AS_I32,
    WHOLE_MULTIPLIER,
    SHORT_MULTIPLIER,
    HIGH_NIBBLE_FIRST,
    NIBBLE_UNSIGNED,
    ROWS_BYTE_ALIGNED,
    B_ZERO_IGNORED,
    ONE_SCALE,
    ADD_ROUNDS_ONCE,
    STAGE_ZERO_IGNORED,
    FAULT_COUNT
};

#define QUANTISED "bias=* src_zero=* dst_zero=* per_channel=* act={identity,relu} layout=nhwc "
#define ANY_WAY "requant={float,fixed_double} "
#define WIDE "conv dtype=i16 scaled=* " QUANTISED
#define NIBBLES "conv dtype=i8 filter_dtype={i4,u4} scaled=* filter_zero=* " QUANTISED ANY_WAY
#define FUNCTIONS                                                                                  \
    "elemwise fn={add,sub,mul} dtype={i8,u8,i16} a_scale=* a_zero=* b_zero=* dst_zero=* "
#define BLOCK "conv dtype=i8 scaled=1 " QUANTISED ANY_WAY "then {add,mul}"

static const struct {
    const char *name, *cause, *accepts, *allow;
} FAULTS[FAULT_COUNT] = {
    [HONEST] = {"honest", "", WIDE ANY_WAY ";" NIBBLES ";" FUNCTIONS ANY_WAY ";" BLOCK, NULL},
    [SUM_IN_I32] = {"sum-in-i32", "sum-wraps", WIDE, NULL},
    [BIAS_CUT] = {"bias-cut", "sum-wraps", WIDE, NULL},
    [BIAS_AS_I32] = {"bias-as-i32", "bias-as-i32", WIDE, NULL},
    [WHOLE_MULTIPLIER] = {"whole-multiplier", "whole-multiplier", WIDE, "requant=fixed_double"},
    [SHORT_MULTIPLIER] = {"short-multiplier", "short-multiplier", WIDE, NULL},
    [HIGH_NIBBLE_FIRST] = {"high-nibble-first", "nibbles-swapped", NIBBLES, NULL},
    [NIBBLE_UNSIGNED] = {"nibble-unsigned", "nibble-sign", NIBBLES, NULL},
    [ROWS_BYTE_ALIGNED] = {"rows-byte-aligned", "", NIBBLES, NULL},
    [B_ZERO_IGNORED] = {"b-zero-ignored", "zero-point-ignored", FUNCTIONS, NULL},
    [ONE_SCALE] = {"one-scale", "scales-mixed", FUNCTIONS, NULL},
    [ADD_ROUNDS_ONCE] = {"add-rounds-once", "other-requant", FUNCTIONS, "requant=fixed_double"},
    [STAGE_ZERO_IGNORED] = {"stage-zero-ignored", "zero-point-ignored", BLOCK, NULL},
};

static enum fault fault;

struct multiplier {
    int64_t value;
    int shift;
};

static struct multiplier multiplier_of(double scale)
{
    struct multiplier m = {0};
    m.value = llround(ldexp(frexp(scale, &m.shift), 31));
    if (m.value >> 31)
        m = (struct multiplier){m.value / 2, m.shift + 1};
    return m.shift < -31 ? (struct multiplier){0} : m;
}

static int64_t scale_once(int64_t x, int64_t multiplier, int bits)
{
    return (int64_t)(((__int128)x * multiplier + ((__int128)1 << (bits - 1))) >> bits);
}

static int64_t scale_twice(int64_t x, struct multiplier m)
{
    if (m.shift >= 0 || fault == ADD_ROUNDS_ONCE)
        return scale_once(x, m.value, 31 - m.shift);
    const int64_t high = scale_once(x, m.value, 31);
    return high < 0 ? -scale_once(-high, 1, -m.shift) : scale_once(high, 1, -m.shift);
}

static int64_t scale_wide(int64_t x, struct multiplier m)
{
    if (fault == WHOLE_MULTIPLIER)
        return scale_once(x, m.value, 31 - m.shift);
    return scale_once(x, m.value < 0x7fff0000 ? (m.value + 0x8000) >> 16 : 0x7fff, 15 - m.shift);
}

static int64_t saturate(refops_dtype dtype, int64_t x)
{
    if (element_bytes(dtype) == 8)
        return x;
    const int64_t values = 1LL << 8 * element_bytes(dtype);
    const int64_t lowest = dtype == REFOPS_U8 ? 0 : -values / 2;
    return x < lowest ? lowest : x >= lowest + values ? lowest + values - 1 : x;
}

static int64_t function_of(const refops_call *call, refops_dtype dtype, int64_t a, int64_t b)
{
    refops_elemwise_quant q = call->quant ? *call->quant : (refops_elemwise_quant){0};
    const bool multiplies = call->elemwise->fn == REFOPS_MUL;
    if (q.a_scale == 0)
        q.a_scale = q.b_scale = q.dst_scale = 1;
    if (fault == ONE_SCALE)
        q.b_scale = q.a_scale;
    a -= fault == STAGE_ZERO_IGNORED ? 0 : q.a_zero;
    b -= fault == B_ZERO_IGNORED ? 0 : q.b_zero;
    const int sign = call->elemwise->fn == REFOPS_SUB ? -1 : 1;
    int64_t y;
    if (q.requant == REFOPS_REQUANT_FLOAT) {
        const float x = (float)a * q.a_scale, z = (float)(sign * b) * q.b_scale;
        y = llrintf((multiplies ? x * z : x + z) / q.dst_scale);
    } else if (multiplies) {
        y = scale_twice(a * b, multiplier_of((double)q.a_scale * q.b_scale / q.dst_scale));
    } else {
        const int64_t room = dtype == REFOPS_I16 ? 1 << 15 : 1 << 20;
        const double unit = 2.0 * fmaxf(q.a_scale, q.b_scale);
        y = scale_twice(scale_twice(a * room, multiplier_of(q.a_scale / unit)) +
                            sign * scale_twice(b * room, multiplier_of(q.b_scale / unit)),
                        multiplier_of(unit / (double)room / q.dst_scale));
    }
    return saturate(dtype, y + q.dst_zero);
}

/* The input's element for number `position` of the output. */
static int64_t load_broadcast(const refops_tensor *input, const refops_tensor *dst,
                              int64_t position)
{
    int64_t offset = 0;
    for (int back = 1; back <= input->rank; back++) {
        const int axis = input->rank - back;
        const int64_t size = dst->shape[dst->rank - back];
        offset += input->shape[axis] == 1 ? 0 : position % size * input->strides[axis];
        position /= size;
    }
    return load_integer(input, offset);
}

static int64_t weight_at(const refops_tensor *filter, int64_t oc, int64_t k, int64_t terms)
{
    refops_tensor read = *filter;
    int64_t offset = oc * terms + k;
    if (fault == ROWS_BYTE_ALIGNED && oc > 0)
        offset -= offset % 2 != k % 2;
    if (fault == NIBBLE_UNSIGNED)
        read.dtype = REFOPS_U4;
    return load_integer(&read, fault == HIGH_NIBBLE_FIRST ? offset ^ 1 : offset);
}

static int64_t bias_at(const refops_tensor *bias, int64_t oc)
{
    if (!bias)
        return 0;
    if (fault == BIAS_AS_I32)
        return ((const int32_t *)bias->data)[oc];
    return fault == BIAS_CUT ? (int32_t)load_integer(bias, oc) : load_integer(bias, oc);
}

static int64_t sum_at(const refops_call *call, int64_t n, int64_t oh, int64_t ow, int64_t oc)
{
    const refops_geometry *g = call->geometry;
    const refops_quant *q = &call->conv->quant;
    const refops_axis *h = &g->conv[1], *w = &g->conv[2];
    const int64_t inputs = g->src_channels / g->groups, terms = h->taps * w->taps * inputs;
    const int64_t first = oc / (g->dst_channels / g->groups) * inputs;
    const int64_t zero = q->filter_zeros ? q->filter_zeros[oc] : q->filter_zero;
    int64_t sum = bias_at(call->bias, oc);
    for (int64_t tap = 0; tap < h->taps * w->taps; tap++) {
        const int64_t ih = oh * h->stride - h->pad_begin + tap / w->taps * h->dilation;
        const int64_t iw = ow * w->stride - w->pad_begin + tap % w->taps * w->dilation;
        if (ih < 0 || ih >= h->input || iw < 0 || iw >= w->input)
            continue;
        const int64_t pixel = ((n * h->input + ih) * w->input + iw) * g->src_channels + first;
        for (int64_t ic = 0; ic < inputs; ic++)
            sum += (load_integer(call->src, pixel + ic) - q->src_zero) *
                   (weight_at(call->filter, oc, tap * inputs + ic, terms) - zero);
    }
    return fault == SUM_IN_I32 ? (int32_t)sum : sum;
}

static int64_t requantised(const refops_call *call, int64_t oc, int64_t x)
{
    const refops_quant *q = &call->conv->quant;
    const double scale =
        (double)q->src_scale * (q->filter_scales ? q->filter_scales[oc] : q->filter_scale);
    if (q->multipliers) {
        const struct multiplier m = {q->multipliers[oc], q->shifts[oc]};
        x = call->src->dtype == REFOPS_I16 ? scale_wide(x, m) : scale_twice(x, m);
    } else if (q->dst_scale != 0) {
        x = fault == SHORT_MULTIPLIER ? scale_wide(x, multiplier_of(scale / q->dst_scale))
                                      : llrint((double)x * scale / q->dst_scale);
    }
    x = call->conv->act == REFOPS_RELU && x < 0 ? 0 : x;
    return saturate(call->dst->dtype, x + q->dst_zero);
}

static int64_t convolved(const refops_call *call, int64_t position)
{
    const int64_t *size = call->dst->shape, oc = position % size[3], pixel = position / size[3];
    return requantised(
        call, oc,
        sum_at(call, pixel / size[2] / size[1], pixel / size[2] % size[1], pixel % size[2], oc));
}

static int run(void *user, const refops_call *call, refops_error *error)
{
    const refops_call *function = call->op == REFOPS_ELEMWISE ? call : call->then;
    const refops_tensor *dst = call->dst;
    (void)user, (void)error;
    for (int64_t i = 0, count = element_count(dst); i < count; i++) {
        int64_t y = call->a ? load_broadcast(call->a, dst, i) : convolved(call, i);
        if (function)
            y = function_of(function, dst->dtype, y, load_broadcast(function->b, dst, i));
        store_integer(dst, i, y);
    }
    return 0;
}

int main(int argc, char **argv)
{
    for (fault = HONEST; fault < FAULT_COUNT; fault++) {
        if (argc == 1) {
            printf("%s;%s\n", FAULTS[fault].name, FAULTS[fault].cause);
        } else if (strcmp(argv[1], FAULTS[fault].name) == 0) {
            const refops_algorithm algorithm = {.size = sizeof algorithm,
                                                .name = FAULTS[fault].name,
                                                .accepts = FAULTS[fault].accepts,
                                                .allow = FAULTS[fault].allow,
                                                .run = run};
            const refops_backend backend = {.size = sizeof backend,
                                            .name = "mutant",
                                            .algorithms = &algorithm,
                                            .algorithm_count = 1};
            argv[1] = argv[0];
            return refops_main(&backend, argc - 1, argv + 1);
        }
    }
    if (argc > 1)
        fprintf(stderr, "quantised_mutant: no fault is called '%s'\n", argv[1]);
    return argc > 1 ? 2 : 0;
}
