/* 8-bit floats and integers beside floats: values against GMP and MPFR, and intervals against
 * simulated kernels that scale in each place where real ones do. */
#include "core/integer.h"
#include "core/names.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

static const char *const FP8[] = {"f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"};

#define PICK(seed, list) (list)[random_between(seed, 0, COUNT_OF(list) - 1)]

/* What the type stores for a rational, whose sign a zero keeps. */
static double stored(const mpq_t x, const struct dtype *type, enum rounding rule, bool saturates)
{
    const double y = rational_round(x, type->format, type->id == REFOPS_F32 ? TIES_TO_EVEN : rule);
    if (isinf(y) && saturates && type->bytes == 1)
        return copysign(type->highest, y);
    if (isinf(y) && !type->infinity_bits)
        return NAN;
    return type->nan_bits == 0x80 ? y + 0.0 : y;
}

/* Every number of the type and one beyond, every tie, and the f32 numbers beside each. */
START_TEST(every_store_rounds_as_mpfr_does)
{
    const int rule = _i / 8, saturates = _i / 4 % 2;
    struct layer layer;
    layer_open(&layer, "elemwise a=1600 fn=identity dst_dtype=%s round=%s saturate=%d", FP8[_i % 4],
               ROUND_NAMES[rule], saturates);
    const struct dtype *type = problem_output(&layer.problem)->type;
    int count = 0;
    for (double x = type->format->least_subnormal / 2; x < 1.2 * type->highest;) {
        const float near[] = {nextafterf((float)x, 0), (float)x, nextafterf((float)x, INFINITY)};
        for (int i = 0; i < 6; i++)
            layer_put(&layer, ROLE_A, count++, i % 2 ? -near[i / 2] : near[i / 2]);
        x += ldexp(type->format->eps, ilogb(fmax(x, type->format->least_normal))) / 2;
    }
    ck_assert(count > 1400 && count <= 1600);
    layer_compute(&layer);
    mpq_t x;
    mpq_init(x);
    for (int i = 0; i < count; i++) {
        mpq_set_d(x, layer_get(&layer, ROLE_A, i));
        const double want = stored(x, type, rule, saturates);
        const struct range range = layer_range(&layer, i);
        if (!same_number(layer_get(&layer, ROLE_DST, i), want) || !range_is_single(range) ||
            !range_accepts(range, want))
            ck_abort_msg("%s: %a is not stored as %a", layer.text, mpq_get_d(x), want);
    }
    mpq_clear(x);
    layer_close(&layer);
}
END_TEST

static const struct {
    const char *keys, *src, *filter, *bias, *dst;
} BY_HAND[] = {
    /* 448 + 448 is beyond f8e4m3, and 57344 * 2 beyond f8e5m2. */
    {"dtype=f8e4m3", "448 448", "1 1", "0", "nan"},
    {"dtype=f8e4m3 saturate=1", "-448 -448", "1 1", "0", "-448"},
    {"dtype=f8e5m2", "57344 57344", "1 1", "0", "inf"},
    {"dtype=f8e4m3 dst_scale=4", "448 448", "1 1", "0", "224"},
    /* The sum is not narrowed before the activation or the clamp. */
    {"dtype=f8e4m3 act=relu", "-448 -448", "1 1", "0", "0"},
    {"dtype=f8e4m3 clamp_max=6", "448 448", "1 1", "0", "6"},
    {"dtype=f8e4m3fnuz", "-0x1p-10 0", "0x1p-10 0", "0", "0"},
    {"dtype=f8e4m3", "-0x1p-9 0", "0x1p-9 0", "0", "-0"},
    /* 0.5 * 0.25 * (3 * 2 + 1.5 * -8) + 1 */
    {"dtype=f8e4m3 dst_dtype=f32 bias_dtype=f32 src_scale=0.5 filter_scale=0.25", "3 1.5", "2 -8",
     "1", "0.25"},
    /* (130 - 128) * 3 + (100 - 128) * -1 = 34, times 1/8. A float bias comes after the scales, and
     * an integer one before. */
    {"dtype=u8 filter_dtype=i8 src_zero=128 src_scale=0.125 bias_dtype=f32 dst_dtype=f32",
     "130 100", "3 -1", "6", "10.25"},
    {"dtype=u8 filter_dtype=i8 src_zero=128 src_scale=0.125 dst_dtype=f32", "130 100", "3 -1", "6",
     "5"},
    /* 10.25 / 0.5 = 20.5 rounds to 20. */
    {"dtype=u8 filter_dtype=i8 src_zero=128 src_scale=0.125 bias_dtype=f32 dst_scale=0.5 "
     "dst_zero=7",
     "130 100", "3 -1", "6", "27"},
    {"dtype=u8 filter_dtype=i8 src_zero=128 src_scale=0.125 bias_dtype=f32 dst_scale=0.5 "
     "dst_zero=7 "
     "clamp_max=25",
     "130 100", "3 -1", "6", "25"},
    /* 0.25 * (1.5 * (200 - 128) + -2 * (0 - 128)) - 1 */
    {"dtype=f16 filter_dtype=u8 filter_zero=128 filter_scale=0.25", "1.5 -2", "200 0", "-1", "90"},
    {"dtype=f32 dst_dtype=i8 dst_scale=0.25", "100 2", "1 1", "0", "127"},
};

START_TEST(sums_worked_by_hand)
{
    struct layer layer;
    layer_open(&layer, "conv src=1x2x1 filter=1x2x1 bias=1 %s", BY_HAND[_i].keys);
    layer_set(&layer, ROLE_SRC, BY_HAND[_i].src);
    layer_set(&layer, ROLE_FILTER, BY_HAND[_i].filter);
    layer_set(&layer, ROLE_BIAS, BY_HAND[_i].bias);
    layer_expect(&layer, ROLE_DST, BY_HAND[_i].dst);
    layer_close(&layer);
}
END_TEST

START_TEST(nan_stored_as_an_integer_is_unjudged)
{
    struct layer layer;
    layer_open(&layer, "conv src=1x1x2 filter=1x1x1 dst_dtype=i8");
    layer_set(&layer, ROLE_SRC, "nan 3");
    layer_set(&layer, ROLE_FILTER, "1");
    ck_assert(range_is_unjudged(layer_range(&layer, 0)));
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "-128 3"), REFOPS_OK);
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "0 4"), REFOPS_MISMATCH);
    layer_close(&layer);
}
END_TEST

/* One output, of K products and a bias. */
struct dot {
    struct layer layer;
    int terms;
    double x[300], w[300], bias; /* less their zero points */
    float x_scale, w_scale, dst_scale;
    const struct dtype *src, *filter, *dst;
};

static void open_dot(struct dot *dot, uint64_t *seed, int kind, const char *allowance)
{
    static const char *const OPERANDS[] = {"dtype=f8e4m3 bias_dtype=f32",
                                           "dtype=f8e5m2fnuz bias_dtype=f32",
                                           "dtype=f8e5m2 filter_dtype=f8e4m3 bias_dtype=bf16",
                                           "dtype=u8 filter_dtype=i8 src_zero=131 bias_dtype=f32",
                                           "dtype=i8 filter_zero=-3 bias_dtype=f16",
                                           "dtype=f32 filter_dtype=i8",
                                           "dtype=f16 filter_dtype=u8 filter_zero=128",
                                           "dtype=bf16 filter_dtype=f8e4m3fnuz"};
    static const char *const OUTPUTS[] = {"f32",    "f32",        "f16", "bf16",
                                          "f8e4m3", "f8e5m2fnuz", "i8"};
    static const float SCALES[] = {1, 0.25F, 4, 0.1F, 0.0123F, 1.7F};
    const char *operands = *allowance ? OPERANDS[random_between(seed, 0, 2)] : PICK(seed, OPERANDS);
    const char *output = *allowance ? "f32" : PICK(seed, OUTPUTS);
    dot->terms = (int)random_between(seed, 1, *allowance ? 300 : 40);
    dot->x_scale = PICK(seed, SCALES);
    dot->w_scale = PICK(seed, SCALES);
    dot->dst_scale = random_bits(seed) & 1 ? 1 : PICK(seed, SCALES);
    layer_open(&dot->layer,
               "conv src=1x%dx1 filter=1x%dx1 bias=1 %s dst_dtype=%s src_scale=%a filter_scale=%a "
               "dst_scale=%a saturate=%d %s",
               dot->terms, dot->terms, operands, output, dot->x_scale, dot->w_scale, dot->dst_scale,
               (int)(random_bits(seed) & 1), allowance);
    layer_fill(&dot->layer, seed, kind);
    const struct conv *conv = &dot->layer.problem.conv;
    for (int k = 0; k < dot->terms; k++) {
        dot->x[k] = layer_get(&dot->layer, ROLE_SRC, k) - conv->src.zero;
        dot->w[k] = layer_get(&dot->layer, ROLE_FILTER, k) - conv->filter.zero;
    }
    dot->bias = layer_get(&dot->layer, ROLE_BIAS, 0);
    dot->src = conv->src.type;
    dot->filter = conv->filter.type;
    dot->dst = problem_output(&dot->layer.problem)->type;
}

static double stored_in_dst(const struct dot *dot, const mpq_t x)
{
    if (dot->dst->is_integer)
        return fmin(fmax(rational_round_to_integer(x, TIES_TO_EVEN), -128), 127);
    return stored(x, dot->dst, TIES_TO_EVEN, dot->layer.call->options->saturate);
}

static void multiply_by(mpq_t x, double factor, bool divides)
{
    mpq_t other;
    mpq_init(other);
    mpq_set_d(other, factor);
    (divides ? mpq_div : mpq_mul)(x, x, other);
    mpq_clear(other);
}

START_TEST(values_agree_with_gmp)
{
    uint64_t seed = 11 + _i;
    int compared = 0;
    for (int round = 0; round < test_rounds(600); round++) {
        struct dot dot;
        open_dot(&dot, &seed, _i, "");
        struct rational_sum sum;
        rational_sum_start(&sum);
        for (int k = 0; k < dot.terms; k++)
            rational_sum_add(&sum, dot.x[k], dot.w[k], 1);
        multiply_by(sum.total, dot.x_scale, false);
        multiply_by(sum.total, dot.w_scale, false);
        rational_sum_add(&sum, dot.bias, 1, 1);
        const double y = rational_round(sum.total, &FORMAT_F32, TIES_TO_EVEN);
        if (isfinite(y) && y != 0) {
            if (dot.dst->bytes == 1 || dot.dst_scale != 1)
                mpq_set_d(sum.total, y);
            multiply_by(sum.total, dot.dst_scale, true);
            const double want = stored_in_dst(&dot, sum.total);
            layer_compute(&dot.layer);
            const double got = layer_get(&dot.layer, ROLE_DST, 0);
            if (!same_number(got, dot.dst->is_integer ? want + 0.0 : want) ||
                !range_accepts(layer_range(&dot.layer, 0), want))
                ck_abort_msg("%s: %a, not %a", dot.layer.text, got, want);
            compared++;
        }
        mpq_clear(sum.total);
        layer_close(&dot.layer);
    }
    ck_assert_int_ge(compared, test_rounds(600) / 2);
}
END_TEST

static float held_in(const struct dtype *type, float x)
{
    return type->bytes == 2 ? (float)round_to_format(x, type->format, TIES_TO_EVEN) : x;
}

static float plain_sum(const struct dot *dot)
{
    double sum = 0;
    for (int k = 0; k < dot->terms; k++)
        sum = dot->src->is_integer ? sum + dot->x[k] * dot->w[k]
                                   : (float)(sum + (float)(dot->x[k] * dot->w[k]));
    return (float)sum;
}

/* Hopper's: 32 products and the sum so far are cut 13 bits below the largest exponent field. */
static float matrix_sum(const struct dot *dot)
{
    double sum = 0;
    for (int first = 0; first < dot->terms; first += 32) {
        const int end = (int)min64(first + 32, dot->terms);
        int top = sum == 0 ? -100 : ilogb(sum);
        for (int k = first; k < end; k++)
            if (dot->x[k] * dot->w[k] != 0)
                top =
                    (int)max64(top, max64(ilogb(dot->x[k]), dot->src->format->min_exponent) +
                                        max64(ilogb(dot->w[k]), dot->filter->format->min_exponent));
        double steps = trunc(ldexp(sum, 13 - top));
        for (int k = first; k < end; k++)
            steps += trunc(ldexp(dot->x[k] * dot->w[k], 13 - top));
        const int excess = steps == 0 ? 0 : (int)max64(ilogb(steps) - 13, 0);
        sum = ldexp(trunc(ldexp(steps, -excess)), top - 13 + excess);
    }
    return (float)sum;
}

enum way { SCALES_SUM, FOLDS_ALL, DIVIDES_BIAS, SCALES_OPERANDS, WAYS };

/* In stored units. */
static float kernel(const struct dot *dot, enum way way, float sum)
{
    const float m = dot->x_scale * dot->w_scale, bias = (float)dot->bias;
    if (way == FOLDS_ALL)
        return sum * (m / dot->dst_scale) + bias / dot->dst_scale;
    if (way == DIVIDES_BIAS)
        return (sum + bias / m) * m * (1 / dot->dst_scale);
    if (way == SCALES_SUM || dot->src->is_integer)
        return (sum * dot->x_scale * dot->w_scale + bias) / dot->dst_scale;
    float y = bias;
    const float w_scale = held_in(dot->src, dot->w_scale);
    for (int k = 0; k < dot->terms; k++)
        y += (float)dot->x[k] * dot->x_scale * held_in(dot->src, (float)dot->w[k] * w_scale);
    return y / dot->dst_scale;
}

static bool accepts(struct dot *dot, float y)
{
    if (!isfinite(y))
        return range_accepts(layer_range(&dot->layer, 0), y);
    mpq_t x;
    mpq_init(x);
    mpq_set_d(x, y);
    const double got = stored_in_dst(dot, x);
    mpq_clear(x);
    return range_accepts(layer_range(&dot->layer, 0), got);
}

START_TEST(right_kernels_pass_and_a_lost_term_does_not)
{
    uint64_t seed = 21 + _i;
    int tried = 0, caught = 0;
    for (int round = 0; round < test_rounds(1000); round++) {
        struct dot dot;
        open_dot(&dot, &seed, 2 * _i, "");
        for (enum way way = 0; way < WAYS; way++)
            if (!accepts(&dot, kernel(&dot, way, plain_sum(&dot))))
                ck_abort_msg("%s: kernel %d fails", dot.layer.text, way);
        if (_i == 0 && dot.dst->id == REFOPS_F32 && dot.src->bytes != 2) {
            dot.terms--;
            tried += dot.x[dot.terms] * dot.w[dot.terms] != 0;
            caught += !accepts(&dot, kernel(&dot, SCALES_SUM, plain_sum(&dot)));
        }
        layer_close(&dot.layer);
    }
    ck_assert_int_ge(caught, tried * 95 / 100);
}
END_TEST

START_TEST(a_matrix_unit_needs_acc_bits_and_passes_with_it)
{
    int failed[2] = {0};
    for (int allowed = 0; allowed < 2; allowed++) {
        uint64_t seed = 31;
        for (int round = 0; round < test_rounds(600); round++) {
            struct dot dot;
            open_dot(&dot, &seed, round % 4, allowed ? "acc_bits=14" : "acc_bits=24");
            failed[allowed] += !accepts(&dot, kernel(&dot, SCALES_SUM, matrix_sum(&dot)));
            layer_close(&dot.layer);
        }
    }
    ck_assert_int_ge(failed[0], test_rounds(600) / 10);
    ck_assert_int_eq(failed[1], 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_store_rounds_as_mpfr_does, 0, 32);
    tcase_add_loop_test(tests, sums_worked_by_hand, 0, COUNT_OF(BY_HAND));
    tcase_add_test(tests, nan_stored_as_an_integer_is_unjudged);
    tcase_add_loop_test(tests, values_agree_with_gmp, 0, 5);
    tcase_add_loop_test(tests, right_kernels_pass_and_a_lost_term_does_not, 0, 2);
    tcase_add_test(tests, a_matrix_unit_needs_acc_bits_and_passes_with_it);
}
