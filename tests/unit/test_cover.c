/* The covering design, as a caller of the public interface sees it: by resolved geometry. */
#include "case/data.h"
#include "generate/random_case.h"
#include "refops/suite.h"
#include "suite/cover.h"
#include "suite/coverage.h"
#include "suite/staged.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static refops_suite *load(const char *accepts)
{
    refops_suite *suite;
    refops_error error;
    ck_assert_msg(refops_suite_load(&(refops_suite_params){.accepts = accepts}, &suite, &error) ==
                      REFOPS_OK,
                  "%s", error.message);
    return suite;
}

struct facts {
    refops_geometry geometry;
    bool is_integer, has_bias;
};

static struct facts facts_of(const char *line)
{
    struct case_spec spec;
    struct case_data data;
    if (case_parse(&spec, line, NULL, NULL) || case_plan(&data, &spec, NULL, NULL))
        ck_abort_msg("invalid: %s", line);
    const struct facts facts = {problem_geometry(&data.problem),
                                problem_output(&data.problem)->type->is_integer,
                                case_has(&spec, "bias")};
    case_release(&data);
    return facts;
}

static bool reads_a_pixel(const refops_axis *axis)
{
    for (int64_t o = 0; o < axis->output; o++)
        for (int64_t k = 0; k < axis->taps; k++) {
            const int64_t i = o * axis->stride - axis->pad_begin + k * axis->dilation;
            if (i >= 0 && i < axis->input)
                return true;
        }
    return false;
}

START_TEST(every_path_meets_every_extreme_with_and_without_a_bias)
{
    enum { SIZES = 8, GROUPS = 1, CHANNELS = 2 };
    static const int64_t EXTREMES[SIZES] = {1025, 1025, 1025, 1025, 1025, 257, 257, 257};
    bool met[2][2][3][2][SIZES] = {0}; /* rank, dtype, grouping, bias */
    refops_suite *suite = load("conv rank={1,3} dtype={f16,i8} bias=*");
    for (size_t i = 0; i < refops_suite_count(suite); i++) {
        const struct facts facts = facts_of(refops_suite_line(suite, i));
        const refops_geometry *g = &facts.geometry;
        const int64_t channels = g->src_channels / g->groups;
        const int64_t sizes[SIZES] = {g->batch,
                                      g->groups,
                                      channels,
                                      g->dst_channels / g->groups,
                                      g->conv[2].output,
                                      g->conv[2].taps,
                                      g->conv[2].pad_begin,
                                      g->conv[2].dilation};
        const int grouping = g->groups == 1 ? 0 : channels > 1 ? 1 : 2;
        for (int j = 0; j < SIZES; j++)
            met[g->spatial_rank / 2][facts.is_integer][grouping][facts.has_bias][j] |=
                sizes[j] >= EXTREMES[j];
        if (!reads_a_pixel(&g->conv[0]) || !reads_a_pixel(&g->conv[1]) ||
            !reads_a_pixel(&g->conv[2]))
            ck_abort_msg("only padding: %s", refops_suite_line(suite, i));
    }
    for (int path = 0; path < 24; path++)
        for (int j = 0; j < SIZES; j++) {
            const int grouping = path / 2 % 3;
            const bool exists =
                !(j == GROUPS && grouping == 0) && !(j == CHANNELS && grouping == 2);
            ck_assert_msg(met[path / 12][path / 6 % 2][grouping][path % 2][j] == exists,
                          "path %d, size %d", path, j);
        }
    refops_suite_free(suite);
}
END_TEST

START_TEST(a_patterns_own_limit_is_met)
{
    refops_suite *suite = load("conv kernel=1..200 batch=1..777 groups=1");
    bool has_kernel = false, has_batch = false;
    for (size_t i = 0; i < refops_suite_count(suite); i++) {
        const refops_geometry geometry = facts_of(refops_suite_line(suite, i)).geometry;
        has_kernel |= geometry.conv[1].taps == 200;
        has_batch |= geometry.batch == 777;
    }
    ck_assert(has_kernel && has_batch);
    refops_suite_free(suite);
}
END_TEST

START_TEST(sizes_that_layers_have_together_are_met)
{
    refops_suite *suite = load("conv rank={1,2} dtype={f32,f16}");
    bool is_wide = false, has_frames = false, has_batch[2] = {0};
    for (size_t i = 0; i < refops_suite_count(suite); i++) {
        const refops_geometry g = facts_of(refops_suite_line(suite, i)).geometry;
        is_wide |= g.batch > 1 && g.src_channels >= 128 * g.groups &&
                   g.dst_channels >= 128 * g.groups && g.conv[2].taps == 3;
        has_frames |= g.conv[2].stride > 256 && g.conv[2].taps > g.conv[2].stride;
        has_batch[g.spatial_rank - 1] |= g.batch > 2048 && g.batch < 4096;
    }
    ck_assert(is_wide && has_frames && has_batch[0] && has_batch[1]);
    refops_suite_free(suite);
}
END_TEST

static struct accepts *parse(const char *pattern)
{
    struct accepts *accepts;
    ck_assert(!accepts_parse(&accepts, &(struct accepts_texts){.backend_accepts = pattern}, NULL));
    return accepts;
}

START_TEST(shards_make_up_the_whole)
{
    struct accepts *accepts = parse("pool");
    struct suite whole = {0}, parts = {0};
    ck_assert(!cover_add(&whole, accepts, (struct shard){0}, NULL));
    for (int i = 0; i < 3; i++)
        ck_assert(!cover_add(&parts, accepts, (struct shard){i, 3}, NULL));
    ck_assert_uint_eq(parts.count, whole.count);
    ck_assert(!suite_drop_duplicates(&whole, NULL));
    for (size_t i = 0; i < whole.count; i++)
        suite_add(&parts, whole.cases[i].line, 0, KEEP_ALL, NULL);
    ck_assert(!suite_drop_duplicates(&parts, NULL));
    ck_assert_uint_eq(parts.count, whole.count);
    suite_free(&whole);
    suite_free(&parts);
    accepts_free(accepts);
}
END_TEST

START_TEST(every_two_neighbouring_stages_meet)
{
    struct accepts *accepts =
        parse("conv then {relu,silu,pool} then {mul,gelu} then {add,tanh,elu,reduce}");
    const struct pattern *pattern = accepts->patterns;
    stage_set followers[2][64] = {0};
    struct pattern pair;
    for (int index = 0; staged_pair(pattern, index, &pair); index++)
        for (int place = 0; place < 2; place++)
            followers[place][__builtin_ctzll(pair.stages[place])] |= pair.stages[place + 1];
    for (int place = 0; place < 2; place++)
        for (int bit = 0; bit < 64; bit++)
            ck_assert_uint_eq(followers[place][bit],
                              pattern->stages[place] >> bit & 1 ? pattern->stages[place + 1] : 0);
    accepts_free(accepts);
}
END_TEST

static const char *const CLAIMS[] = {"conv *",
                                     "conv_backward_data *",
                                     "conv_backward_filter *",
                                     "pool *",
                                     "pool_backward *",
                                     "convpool *",
                                     "elemwise *",
                                     "conv depthwise=1 kernel=3x3",
                                     "conv layout=nhwc dtype=f16 kernel=3x3 channels=%8 bias=1",
                                     "pool layout=nchw44 dtype=i8 window=5 stride=2 mode=max"};

START_TEST(the_design_leaves_no_gap)
{
    struct accepts *accepts = parse(CLAIMS[_i]);
    struct coverage *coverage = coverage_new(accepts);
    struct suite suite = {0};
    ck_assert(!cover_add(&suite, accepts, (struct shard){0}, NULL));
    for (size_t i = 0; i < suite.count; i++)
        coverage_add(coverage, suite.cases[i].line, NULL);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    coverage_print(out, coverage, false);
    fclose(out);
    ck_assert_msg(strstr(text, " none\n") && !strstr(text, "not met:") && !strstr(text, ".."),
                  "%.3000s", text);
    free(text);
    suite_free(&suite);
    coverage_free(coverage);
    accepts_free(accepts);
}
END_TEST

START_TEST(random_batches_fall_between_all_powers_of_two)
{
    bool met[64] = {0};
    for (int index = 0; index < 4000; index++) {
        struct sketch_line line;
        struct sketch sketch;
        random_case(5, index, &line);
        if (sketch_parse(&sketch, line.text, NULL) != REFOPS_OK)
            ck_abort_msg("invalid: %s", line.text);
        met[63 - __builtin_clzll((uint64_t)sketch.batch)] = true;
    }
    for (int power = 0; power <= 11; power++)
        ck_assert_msg(met[power], "no batch from 2^%d", power);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_path_meets_every_extreme_with_and_without_a_bias);
    tcase_add_test(tests, a_patterns_own_limit_is_met);
    tcase_add_test(tests, sizes_that_layers_have_together_are_met);
    tcase_add_test(tests, shards_make_up_the_whole);
    tcase_add_test(tests, every_two_neighbouring_stages_meet);
    tcase_add_loop_test(tests, the_design_leaves_no_gap, 0, COUNT_OF(CLAIMS));
    tcase_add_test(tests, random_batches_fall_between_all_powers_of_two);
}
