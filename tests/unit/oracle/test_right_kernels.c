/* Kernels that are right, though they are no chain of f32 additions: each must lie in the interval.
 * Every test also counts the results that a narrower rule would have rejected. */
#include "support/layer.h"
#include "support/random.h"
#include "support/test.h"

#include <math.h>

enum { TERMS = 6 };

/* With `bits` significant bits, and a size from 2^exponent to twice that. */
static double draw(uint64_t *seed, int bits, int exponent)
{
    const int64_t first = (int64_t)1 << (bits - 1);
    const double size =
        ldexp((double)random_between(seed, first, 2 * first - 1), exponent - bits + 1);
    return random_between(seed, 0, 1) ? size : -size;
}

/* To `bits` bits, by rint, trunc, floor or ceil. */
static double shorten(double x, int bits, double (*rule)(double))
{
    return x == 0 ? 0 : ldexp(rule(ldexp(x, bits - 1 - ilogb(x))), ilogb(x) - bits + 1);
}

static double put(const struct layer *layer, enum role role, int position, double value)
{
    layer_put(layer, role, position, value);
    return value;
}

static int f16_exponent_field(double x)
{
    return ilogb(x) < -14 ? -14 : ilogb(x);
}

/* One step of a tensor core with 23 fraction bits, as the published models have it. */
START_TEST(a_matrix_unit_may_align_by_the_exponent_fields_of_subnormals)
{
    uint64_t seed = 1;
    int beyond_rounding = 0;
    struct layer layer;
    layer_open(&layer, "conv src=1x%dx1 filter=1x%dx1 dtype=f16 dst_dtype=f32", TERMS, TERMS);
    for (int round = 0; round < 2000; round++) {
        double products[TERMS], exact = 0, size = 0, got = 0;
        int top = -99;
        for (int k = 0; k < TERMS; k++) {
            const bool is_subnormal = k == 0;
            const double x = put(&layer, ROLE_SRC, k,
                                 is_subnormal ? (double)random_between(&seed, 1, 9) * 0x1p-24
                                              : draw(&seed, 1 + round % 11, -14));
            const double w = put(&layer, ROLE_FILTER, k,
                                 draw(&seed, 1 + round % 7, is_subnormal ? round % 5 : -14));
            products[k] = x * w;
            top = (int)fmax(top, f16_exponent_field(x) + f16_exponent_field(w));
        }
        for (int k = 0; k < TERMS; k++) {
            got += ldexp(trunc(ldexp(products[k], 23 - top)), top - 23);
            exact += products[k];
            size += fabs(products[k]);
        }
        ck_assert_msg(range_accepts(layer_range(&layer, 0), shorten(got, 24, trunc)), "round %d",
                      round);
        beyond_rounding += fabs(got - exact) > (TERMS + 2) * 0x1p-23 * size;
    }
    ck_assert_int_gt(beyond_rounding, 500);
    layer_close(&layer);
}
END_TEST

START_TEST(tf32x3_holds_three_products_and_rejects_one)
{
    double (*const RULES[])(double) = {rint, trunc, floor, ceil};
    uint64_t seed = 2;
    int beyond_f32 = 0, caught = 0;
    const int terms = _i == 0 ? 1 : TERMS;
    struct layer split, full;
    layer_open(&split, "conv src=1x%dx1 filter=1x%dx1 operands=tf32x3", terms, terms);
    layer_open(&full, "conv src=1x%dx1 filter=1x%dx1", terms, terms);
    for (int round = 0; round < 4000; round++) {
        double (*const rule)(double) = RULES[round % 4];
        const int bits = round % 3 ? 24 : 12 + round % 11;
        double three = 0, one = 0;
        for (int k = 0; k < terms; k++) {
            const double x =
                put(&full, ROLE_SRC, k, put(&split, ROLE_SRC, k, fabs(draw(&seed, bits, 0))));
            const double w =
                put(&full, ROLE_FILTER, k, put(&split, ROLE_FILTER, k, fabs(draw(&seed, bits, 0))));
            const double hx = shorten(x, 11, rule), lx = shorten(x - hx, 11, rule);
            const double hw = shorten(w, 11, rule), lw = shorten(w - hw, 11, rule);
            const double parts[] = {hx * hw, hx * lw, lx * hw};
            for (int i = 0; i < 3; i++)
                three = shorten(three + parts[i], 24, trunc);
            one += parts[0];
        }
        ck_assert_msg(range_accepts(layer_range(&split, 0), three), "round %d", round);
        beyond_f32 += !range_accepts(layer_range(&full, 0), three);
        caught += !range_accepts(layer_range(&split, 0), (float)one);
    }
    ck_assert_int_gt(beyond_f32, 0);
    ck_assert_int_gt(caught, 3600);
    layer_close(&split);
    layer_close(&full);
}
END_TEST

static double bf16(double x)
{
    return shorten((float)x, 8, rint);
}

/* The first time the addends are bf16 already. The second they are f32, and the kernel cuts them.
 */
START_TEST(a_sum_may_be_stored_before_either_addend)
{
    uint64_t seed = 3;
    int stores_matter = 0, rejected = 0;
    struct layer layer;
    layer_open(&layer, "conv src=1x1x1 filter=1x1x1 bias=1 residual=1x1x1 dtype=bf16 %s",
               _i ? "bias_dtype=f32 residual_dtype=f32 operands=bf16" : "");
    for (int round = 0; round < 4000; round++) {
        const int bits = _i ? 24 : 8;
        const double p = put(&layer, ROLE_SRC, 0, draw(&seed, 8, 0)) *
                         put(&layer, ROLE_FILTER, 0, draw(&seed, 8, round % 7 - 4));
        const double b =
            bf16(put(&layer, ROLE_BIAS, 0, round % 5 ? draw(&seed, bits, -(round % 3)) : 0));
        const double r = bf16(put(&layer, ROLE_RESIDUAL, 0, draw(&seed, bits, -(round % 4))));
        const double orders[] = {p + b + r,       bf16(p + b) + r,       bf16(p + r) + b,
                                 bf16(p) + b + r, bf16(bf16(p) + b) + r, bf16(bf16(p) + r) + b};
        const struct range range = layer_range(&layer, 0);
        double lo = INFINITY, hi = -INFINITY;
        for (int i = 0; i < 6; i++) {
            ck_assert_msg(range_accepts(range, bf16(orders[i])), "round %d, order %d", round, i);
            lo = fmin(lo, bf16(orders[i]));
            hi = fmax(hi, bf16(orders[i]));
        }
        if (!_i) /* every sum is exact, so the interval holds no more than it must */
            ck_assert_msg(range.lo == lo && range.hi == hi, "round %d", round);
        stores_matter += bf16(orders[1]) != bf16(orders[0]) && bf16(orders[1]) != bf16(orders[2]);
        rejected += !range_accepts(range, bf16(p + b));
    }
    ck_assert_int_gt(stores_matter, 200);
    ck_assert_int_gt(rejected, 3600);
    layer_close(&layer);
}
END_TEST

/* 2 * 40000 is stored as inf, and inf - inf is NaN. */
START_TEST(a_store_may_overflow_against_an_infinite_residual)
{
    struct layer layer;
    layer_open(&layer, "conv src=1x1x2 filter=1x1x1 residual=1x1x2 dtype=f16");
    layer_set(&layer, ROLE_SRC, "40000 1");
    layer_set(&layer, ROLE_FILTER, "2");
    layer_set(&layer, ROLE_RESIDUAL, "-inf");
    ck_assert(range_accepts(layer_range(&layer, 0), NAN));
    ck_assert(!range_accepts(layer_range(&layer, 1), NAN));
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_matrix_unit_may_align_by_the_exponent_fields_of_subnormals);
    tcase_add_loop_test(tests, tf32x3_holds_three_products_and_rejects_one, 0, 2);
    tcase_add_loop_test(tests, a_sum_may_be_stored_before_either_addend, 0, 2);
    tcase_add_test(tests, a_store_may_overflow_against_an_infinite_residual);
}
