/* The comparison, for every dtype of the table. */
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

/* Storing and loading are each other's inverse, and follow the row's format and limits. */
START_TEST(a_short_float_holds_just_the_numbers_of_its_format)
{
    const struct dtype *type = dtype_of(_i);
    const struct format *format = type->format;
    ck_assert(format->eps == ldexp(1, 1 - format->precision));
    ck_assert(format->least_normal == ldexp(1, format->min_exponent));
    ck_assert(format->least_subnormal == format->least_normal * format->eps);
    ck_assert(type->highest == format->largest && type->lowest == -format->largest);
    double value = 0;
    const uint32_t last = type->infinity_bits ? type->infinity_bits : type->nan_bits - 1;
    for (uint32_t bits = 0; bits <= last; bits++) {
        uint16_t element = 0;
        dtype_store(type, &element, value);
        if (dtype_load_bits(type, &element) != bits || dtype_load(type, &element) != value)
            ck_abort_msg("%s: %a is not stored as %#x", type->name, value, bits);
        value = round_to_format(nextafter(value, INFINITY), format, UPWARD);
    }
    ck_assert(isinf(value));
    ck_assert(type->nan_bits > last && type->nan_bits <= 1U << (8 * type->bytes - 1));
}
END_TEST

START_TEST(every_element_outside_its_interval_is_counted)
{
    struct layer layer;
    layer_open(&layer, "conv src=1x3x700 filter=2x3x1 dtype=%s%s", dtype_of(_i)->name,
               dtype_of(_i)->is_integer ? " dst_scale=1e9" : "");
    uint64_t seed = _i;
    if (_i != REFOPS_I32) /* whose sums would overflow */
        layer_fill(&layer, &seed, HOSTILE_KINDS - 1);
    layer_compute(&layer);
    const struct actual got = actual_of(&layer.problem);
    const struct view *dst = &got.outputs[OUTPUT_MAIN];
    for (int flip = 0; flip < 300; flip++)
        ((unsigned char *)dst->data)[random_between(&seed, 0, view_dense_bytes(dst) - 1)] ^=
            1 << flip % 8;
    int64_t wrong = 0;
    for (int64_t i = 0; i < view_count(dst); i++)
        wrong += !range_accepts(layer_range(&layer, i), layer_get(&layer, ROLE_DST, i));
    ck_assert_int_gt(wrong, 50);

    struct expected expected = layer_expected(&layer.problem);
    struct verdict verdict;
    ck_assert_int_eq(verdict_reach(&layer.problem, &expected, &got, false, &verdict, NULL), 0);
    ck_assert_int_eq(verdict.outputs[OUTPUT_MAIN].wrong, wrong);
    layer_free_expected(&expected);
    layer_close(&layer);
}
END_TEST

START_TEST(a_wrong_reference_is_not_blamed_on_the_kernel)
{
    struct layer layer;
    layer_open(&layer, "elemwise a=3 fn=relu");
    layer_set(&layer, ROLE_A, "1 2 3");
    layer_compute(&layer);
    const struct actual got = actual_of(&layer.problem);
    struct expected expected = layer_expected(&layer.problem);
    const struct expected_output *dst = &expected.outputs[OUTPUT_MAIN];
    const int64_t at[REFOPS_MAX_RANK] = {1};
    view_set(_i ? &dst->value : &dst->lo, at, 2.5);
    view_set(&dst->hi, at, 2.5);

    struct verdict verdict;
    refops_error error;
    ck_assert_int_eq(verdict_reach(&layer.problem, &expected, &got, _i, &verdict, &error),
                     REFOPS_INTERNAL_ERROR);
    ck_assert_ptr_nonnull(strstr(error.message, "a fault of refops, not of the kernel: at dst[1]"));
    layer_free_expected(&expected);
    layer_close(&layer);
}
END_TEST

void add_tests(TCase *tests)
{
    for (int id = REFOPS_F32; id <= DTYPE_LAST; id++) {
        if (dtype_of(id)->storage == STORED_SHORT_FLOAT)
            tcase_add_loop_test(tests, a_short_float_holds_just_the_numbers_of_its_format, id,
                                id + 1);
        if (dtype_of(id)->is_operand)
            tcase_add_loop_test(tests, every_element_outside_its_interval_is_counted, id, id + 1);
    }
    tcase_add_loop_test(tests, a_wrong_reference_is_not_blamed_on_the_kernel, 0, 2);
}
