/* The GPU backend's host side: division by multiplication, limits, and the split into groups. */
#include "gpu/per_group.h"
#include "gpu/problem.h"
#include "refops.h"
#include "support/test.h"

#include <string.h>

static void check_divisor(int32_t value)
{
    const struct divisor by = divisor_of(value);
    const int32_t last_multiple = INT32_MAX / value * value;
    const int32_t dividends[] = {0, value - 1, value, last_multiple - 1, last_multiple, INT32_MAX};
    for (size_t i = 0; i < sizeof dividends / sizeof *dividends; i++) {
        const uint32_t x = (uint32_t)dividends[i];
        const uint32_t high = (uint32_t)((uint64_t)x * by.multiplier >> 32);
        if ((high + x) >> by.shift != x / (uint32_t)value)
            ck_abort_msg("%u / %d", x, value);
    }
}

START_TEST(multiplying_divides_exactly)
{
    for (int32_t value = 1; value < 100000; value++)
        check_divisor(value);
    for (int32_t power = 1 << 16; power < 1 << 30; power *= 2)
        for (int32_t value = 2 * power - 3; value <= 2 * power; value++)
            check_divisor(value);
}
END_TEST

START_TEST(sizes_past_32_bit_arithmetic_are_declined)
{
    const refops_axis unit = {1, 1, 1, 1, 1, 0, 0};
    refops_geometry geometry = {.conv = {unit, unit, unit}, .pool = {unit, unit, unit}};
    refops_tensor src = {.rank = 3, .layout = "ncw", .shape = {1, 2, 2}, .strides = {0, 0, 1}};
    const refops_call call = {.src = &src, .geometry = &geometry};
    src.strides[1] = 2 - (1 << 30);
    ck_assert_ptr_null(problem_misfit(&call));
    src.strides[1]--;
    ck_assert_ptr_nonnull(problem_misfit(&call));
    src.strides[1] = 2;
    geometry.conv[2].pad_end = 1 << 30;
    ck_assert_ptr_nonnull(problem_misfit(&call));
}
END_TEST

enum { DENSE_WORKSPACE = 48 };

/* What the dense algorithm was given. */
static struct {
    int runs;
    const float *src[3];
} seen;

static size_t dense_workspace(void *user, const refops_call *call)
{
    (void)user, (void)call;
    return DENSE_WORKSPACE;
}

static int dense_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    ck_assert_int_eq(call->geometry->groups, 1);
    ck_assert_uint_eq(call->workspace_bytes, DENSE_WORKSPACE);
    ck_assert_int_lt(seen.runs, 3);
    seen.src[seen.runs++] = call->src->data;
    return refops_compute(call, error);
}

static struct per_group split_over(const char *accepts, unsigned attributes)
{
    const refops_algorithm dense = {.size = sizeof dense,
                                    .name = "dense",
                                    .attributes = attributes,
                                    .workspace_size = dense_workspace,
                                    .run = dense_run};
    const refops_backend backend = {.size = sizeof backend,
                                    .name = "test",
                                    .accepts = accepts,
                                    .algorithms = &dense,
                                    .algorithm_count = 1};
    struct per_group split = {0};
    ck_assert_int_eq(refops_registry_create(&backend, 0, &split.dense, NULL), REFOPS_OK);
    return split;
}

static refops_case *load(const char *line, refops_call *call)
{
    refops_case *layer;
    const refops_call *loaded;
    ck_assert_int_eq(refops_case_parse(line, NULL, &layer, NULL), REFOPS_OK);
    ck_assert_int_eq(refops_case_load(layer, NULL, &loaded, NULL), REFOPS_OK);
    *call = *loaded;
    return layer;
}

static const struct {
    const char *line;
    int elements_between_groups;
} GROUPED[] = {
    {"conv src=2x6x3x4x5 filter=9x2x2x2x2 groups=3 bias=9", 2 * 3 * 4 * 5},
    {"conv src=2x3x4x5x6 filter=3x3x2x2x2x2 layout=ndhwc residual=auto", 2},
};

START_TEST(groups_are_views_and_the_workspace_is_the_dense_one)
{
    refops_call call;
    refops_case *layer = load(GROUPED[_i].line, &call);
    struct per_group split = split_over("conv groups=1 *", REFOPS_STRIDED);
    ck_assert_ptr_null(per_group_usable(&split, &call));
    ck_assert_uint_eq(per_group_workspace(&split, &call), DENSE_WORKSPACE);

    char workspace[DENSE_WORKSPACE];
    call.workspace = workspace;
    call.workspace_bytes = sizeof workspace - 1;
    seen.runs = 0;
    ck_assert_int_eq(per_group_launch(&split, &call, NULL), REFOPS_BAD_INPUT);
    call.workspace_bytes++;
    ck_assert_int_eq(per_group_launch(&split, &call, NULL), 0);
    ck_assert_int_eq(seen.runs, 3);
    for (int64_t group = 0; group < 3; group++)
        ck_assert_int_eq(seen.src[group] - (const float *)call.src->data,
                         group * GROUPED[_i].elements_between_groups);
    ck_assert_int_eq(refops_verify(&call, 0, NULL, NULL), REFOPS_OK);
    refops_registry_destroy(split.dense);
    refops_case_free(layer);
}
END_TEST

START_TEST(the_split_needs_a_dense_algorithm_that_takes_its_views)
{
    refops_call call;
    refops_case *layer = load(GROUPED[_i].line, &call);
    struct per_group splits[] = {split_over("conv groups=1 channels=4.. *", REFOPS_STRIDED),
                                 split_over("conv groups=1 *", 0)};
    for (int i = 0; i < 2; i++) {
        ck_assert_ptr_nonnull(per_group_usable(&splits[i], &call));
        refops_registry_destroy(splits[i].dense);
    }
    refops_case_free(layer);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, multiplying_divides_exactly);
    tcase_add_test(tests, sizes_past_32_bit_arithmetic_are_declined);
    tcase_add_loop_test(tests, groups_are_views_and_the_workspace_is_the_dense_one, 0, 2);
    tcase_add_loop_test(tests, the_split_needs_a_dense_algorithm_that_takes_its_views, 0, 2);
}
