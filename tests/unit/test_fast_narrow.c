/* Blocks that are multiplied in bytes (fast/product.h), with operands on both sides of what fits.
 * The results are f32 and scaled, so that their intervals show a wrong size, count or unit. */
#include "core/integer.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>

#define FP8 " dtype=f8e4m3 dst_dtype=f32 src_scale=0.3"
static const char *const LAYERS[] = {
    "conv src=1x20x3x9 filter=6x20x3x3 pad=1" FP8,
    "conv src=1x2x17x192 filter=18x1x1x192 layout=nhwc" FP8,
    "conv src=1x3x9x48 filter=10x2x2x24 layout=nhwc groups=2" FP8,
    "conv src=1x22x2x19 filter=5x22x2x2" FP8,
    "conv src=1x5x19x3 filter=7x3x3x3 layout=nhwc pad=1" FP8,
    "conv_transpose src=1x8x4x7 filter=8x9x4x4 stride=2" FP8,
    "conv_backward_filter src=1x3x3x19 filter=7x3x3x3" FP8,
    "conv_backward_filter src=1x2x500 filter=17x2x1" FP8,
    "conv src=1x20x3x9 filter=6x20x3x3 dtype=f16 dst_dtype=f32 filter_dtype=i8 filter_scale=0.3",
};

struct filling {
    double size;
    bool is_even; /* all have that size, and one sign */
    int zeros;    /* in 16 */
};

/* Numbers of every dtype above, but for i8's limit. */
static double some_size(uint64_t *state, const struct view *view)
{
    static const double SIZES[] = {1, 2, 3, 5, 7, 9, 11, 13, 15, 18, 26, 40, 64, 120, 128, 144};
    const double size = SIZES[random_between(state, 0, COUNT_OF(SIZES) - 1)];
    return fmin(size, view->type->highest);
}

/* The first element is 1, which makes that the unit. The last may be unlike all the others. */
static void fill(const struct view *view, struct filling how, uint64_t *state)
{
    const double sign = random_bits(state) & 1 ? 1 : -1;
    const int64_t count = view_count(view);
    int64_t at[REFOPS_MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++, shape_next(&view->dims, at)) {
        double x = sign * how.size;
        if (!how.is_even)
            x = fmin(some_size(state, view), how.size) * (random_bits(state) & 1 ? 1 : -1);
        if (i == count - 1 && random_between(state, 0, 3) == 0)
            x = view->type->is_integer || random_bits(state) & 1 ? some_size(state, view) : 0.5;
        view_set(view, at, i == 0 ? 1 : random_between(state, 1, 16) <= how.zeros ? 0 : x);
    }
}

static void compare(const struct case_data *data, const char *line, uint64_t seed)
{
    struct comparison comparison = {0};
    ck_assert_msg(same_bytes(&data->problem, seed, &comparison), "%s, seed %d: %s", line, (int)seed,
                  comparison.failure);
    ck_assert_int_gt(comparison.counters.elements, comparison.counters.redone);
}

START_TEST(quads_and_marks_agree)
{
    static const int ZEROS[] = {0, 0, 0, 1, 8, 15};
    struct case_data data;
    load_case(&data, LAYERS[_i]);
    for (uint64_t seed = 0; seed < (uint64_t)test_rounds(60); seed++) {
        uint64_t state = seed * COUNT_OF(LAYERS) + (uint64_t)_i;
        const bool is_even = random_bits(&state) & 1;
        for (int k = 0; k < 2; k++) {
            const struct view *view = conv_factor(&data.problem.conv, k);
            const int zeros = ZEROS[random_between(&state, 0, COUNT_OF(ZEROS) - 1)];
            fill(view, (struct filling){some_size(&state, view), is_even, zeros}, &state);
        }
        compare(&data, LAYERS[_i], seed);
    }
    case_release(&data);
}
END_TEST

/* Sums of multiples of 2^middle, with a few finer terms that decide whether each collapses. */
static void fill_near_collapse(const struct view *view, int middle, uint64_t *state)
{
    const struct format *format = view->type->format;
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        const int64_t kind = random_between(state, 0, 15);
        const int exponent = kind == 0 ? middle - (int)random_between(state, 6, 14) : middle;
        const double x = ldexp((double)random_between(state, -3, 3), exponent);
        view_set(view, at, ldexp(1, exponent) < format->least_subnormal ? 0 : x);
    } while (shape_next(&view->dims, at));
}

START_TEST(exponents_agree)
{
    static const char *const LINES[] = {
        "conv src=1x5x3x37 filter=7x5x3x3 pad=1 dtype=f16 dst_dtype=f32",
        "conv src=1x5x3x37 filter=7x5x3x3 pad=1 dtype=f8e5m2 dst_dtype=f32",
        "conv src=1x6x70 filter=6x1x5 groups=6 dtype=f16 dst_dtype=f32",
        "conv_backward_filter src=1x9x3x23 filter=7x9x3x3 pad=1 dtype=f8e5m2 dst_dtype=f32",
        "conv src=1x5x3x37 filter=7x5x3x3 pad=1 dtype=bf16 dst_dtype=f32",
    };
    struct case_data data;
    load_case(&data, LINES[_i]);
    for (uint64_t seed = 0; seed < (uint64_t)test_rounds(20); seed++) {
        uint64_t state = seed;
        for (int k = 0; k < 2; k++) {
            const struct view *view = conv_factor(&data.problem.conv, k);
            const int reach = view->type->id == REFOPS_BF16 ? 40 : 13;
            fill_near_collapse(view, (int)random_between(&state, -reach, reach), &state);
        }
        compare(&data, LINES[_i], seed);
    }
    case_release(&data);
}
END_TEST

/* Under tf32x3, only an operand with a low part adds a term. */
START_TEST(marks_of_low_parts_agree)
{
    static const char *const LINES[] = {
        "conv src=1x5x3x37 filter=7x5x3x3 pad=1 operands=tf32x3",
        "conv_backward_filter src=1x4x3x23 filter=7x4x3x3 operands=tf32x3"};
    static const double VALUES[] = {0, 1, -3, 1 + 0x1p-20, -2 - 0x1p-13};
    struct case_data data;
    load_case(&data, LINES[_i]);
    uint64_t state = 0;
    for (int k = 0; k < 2; k++) {
        const struct view *view = conv_factor(&data.problem.conv, k);
        int64_t at[REFOPS_MAX_RANK] = {0};
        do
            view_set(view, at, VALUES[random_between(&state, 0, COUNT_OF(VALUES) - 1)]);
        while (shape_next(&view->dims, at));
    }
    compare(&data, LINES[_i], state);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, quads_and_marks_agree, 0, COUNT_OF(LAYERS));
    tcase_add_loop_test(tests, exponents_agree, 0, 5);
    tcase_add_loop_test(tests, marks_of_low_parts_agree, 0, 2);
}
