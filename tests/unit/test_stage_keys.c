/* The keys that a pattern names after a stage: matching, fitting and shrinking. */
#include "accepts/accepts.h"
#include "core/integer.h"
#include "refops/suite.h"
#include "suite/shrink_chain.h"
#include "support/cases.h"
#include "support/patterns.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>

#define CONV "conv src=2x3x6x6 filter=4x3x3x3" /* gives 2x4x4x4 */
#define POOL "pool mode=avg window=2 stride=2 pad=0 dilation=1 ceil=0"

static const struct {
    const char *backend, *algorithm, *line;
    const char *reason; /* NULL if it is taken */
} ASKED[] = {
    {"conv then mul b=channel", NULL, CONV " then mul b=4x1x1", NULL},
    {"conv then mul b=channel", NULL, CONV " then mul b=1x4x1x1", NULL},
    {"conv then mul b=channel", NULL, CONV " then mul b=1x4", "b=channel in stage 1"},
    {"conv then mul b=channel", NULL, CONV " then mul b=2x4x1x1", "b=channel in stage 1"},
    {"conv then mul b=channel", NULL, CONV " then mul b=2", "b=channel in stage 1"},
    {"conv then mul b={scalar,full}", NULL, CONV " then mul b=2", NULL},
    {"conv then mul b={scalar,full}", NULL, CONV " then mul b=2x4x4x4", NULL},
    {"conv then mul b={scalar,full}", NULL, CONV " then mul b=4x4x4", "b={scalar,full}"},
    {"pool layout=nhwc then mul b=channel", NULL,
     "pool src=1x4x4x4 layout=nhwc window=1 then mul b=1x4", NULL},
    {"pool layout=nchw4c then mul b=channel", NULL,
     "pool src=1x2x4x4x4 layout=nchw4c window=1 then mul b=1x4", "b=channel"},
    {"conv then {relu,elu} alpha=1", NULL, CONV " then relu", NULL},
    {"conv then {relu,elu} alpha=1", NULL, CONV " then elu", NULL},
    {"conv then {relu,elu} alpha=1", NULL, CONV " then elu alpha=2", "alpha=1"},
    {"conv then leaky_relu alpha=0.01", NULL, CONV " then leaky_relu", NULL},
    {"conv then clamp clamp_min=0", NULL, CONV " then clamp clamp_max=6", "clamp_min=0"},
    {"conv then clamp clamp_max=inf", NULL, CONV " then clamp clamp_min=0", NULL},
    {"conv then clamp clamp_max=inf", NULL, CONV " then clamp clamp_max=6", "clamp_max=inf"},
    {"conv then relu then " POOL, NULL, CONV " then relu then pool mode=avg window=2", NULL},
    {"conv then relu then " POOL "; conv", NULL, CONV " then relu then pool window=2",
     "mode=avg in stage 2"},
    {"conv then " POOL, NULL, CONV " then pool mode=avg window=2 pad_end=1", "pad=0"},
    {"conv then " POOL, NULL, CONV " then pool mode=avg window=2 ceil=1", "ceil=0"},
    {"conv then pool stride=window", NULL, CONV " then pool window=1x3", NULL},
    {"conv then pool stride=window", NULL, CONV " then pool window=3 stride=1", "stride=window"},
    {"conv then pool pad=same", NULL, CONV " then pool window=3 stride=1 pad=1", NULL},
    {"conv then pool pad=same", NULL, CONV " then pool window=3 stride=1", "pad=same"},
    {"conv then pool window=9 pad=5", NULL, CONV " then pool window=9 pad=5", NULL},
    {"conv then pool window=15 stride=1 pad=0..", NULL, CONV " then pool window=15 stride=1 pad=7",
     NULL},
    {"conv then adaptive_pool out=1", NULL, CONV " then adaptive_pool out=1", NULL},
    {"conv then adaptive_pool out=1", NULL, CONV " then adaptive_pool out=1x2", "out=1"},
    {"conv then reduce axes=0x1x2x3", NULL, CONV " then reduce fn=sum", NULL},
    {"conv then reduce fn=mean axes=2x3", NULL, CONV " then reduce fn=mean axes=3", "axes=2x3"},
    {"conv then reduce fn=mean", NULL, CONV " then reduce fn=max", "fn=mean"},
    {"conv then pool mode=max", "conv then pool window=3", CONV " then pool window=3", NULL},
    {"conv then pool mode=max", "conv then pool window=3", CONV " then pool window=2", "window=3"},
    {"conv then pool mode=avg", "conv stride=1", CONV " then pool window=3", "mode=avg"},
    {"conv", "conv then pool mode=avg", CONV " then pool window=3", "mode=avg"},
};

START_TEST(a_stage_must_meet_its_keys)
{
    for (size_t i = 0; i < COUNT_OF(ASKED); i++) {
        struct accepts *accepts = accepts_of(ASKED[i].backend, ASKED[i].algorithm);
        struct case_data data;
        refops_error reason = {0};
        load_case(&data, ASKED[i].line);
        const bool takes = accepts_match(accepts, &data.problem, &reason);
        ck_assert_msg(ASKED[i].reason ? !takes && strstr(reason.message, ASKED[i].reason) : takes,
                      "%s on %s: %s", ASKED[i].backend, ASKED[i].line, reason.message);
        case_release(&data);
        accepts_free(accepts);
    }
}
END_TEST

START_TEST(a_bad_key_of_a_stage_is_refused)
{
    static const char *const REFUSED[][2] = {
        {"conv then relu bias=*", "stage 1 has no key 'bias'; it has none, and the first"},
        {"conv then relu then {mul,elu} window=2", "its keys are b alpha, and"},
        {"conv then relu *", "stage 1 has no key '*'"},
        {"conv then pool window", "'window' is not KEY=VALUE"},
        {"conv then mul b=4x1x1", "stage 1: b: it cannot be '4x1x1'; write scalar, channel, full"},
        {"conv then pool window=2 window=3", "window is named twice"},
        {"conv then pool stride=kernel", "stride: it cannot be 'kernel'"},
        {"conv then clamp clamp_min=default", "'default' does not fit"},
    };
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++) {
        struct accepts *accepts;
        refops_error error;
        const struct accepts_texts texts = {.backend_accepts = REFUSED[i][0]};
        ck_assert(accepts_parse(&accepts, &texts, &error) == REFOPS_BAD_INPUT);
        ck_assert_msg(strstr(error.message, REFUSED[i][1]), "%s", error.message);
    }
}
END_TEST

static refops_suite *suite_of(const char *accepts)
{
    refops_suite *suite;
    refops_error error;
    const refops_suite_params params = {.name = "random", .count = 250, .accepts = accepts};
    ck_assert_msg(refops_suite_load(&params, &suite, &error) == REFOPS_OK, "%s", error.message);
    return suite;
}

/* Each pattern leaves its stage one spelling. */
static const char *const FITTED[][2] = {
    {POOL, "pool mode=avg window=2"},
    {"pool mode=max window=3x7 stride=window pad=0 dilation=1 ceil=0", "pool mode=max window=3x7"},
    {"pool mode=max window=3 stride=2 pad=1 dilation=1 ceil=1",
     "pool mode=max window=3 stride=2 pad=1 ceil=1"},
    {"adaptive_pool mode=avg out=1", "adaptive_pool mode=avg out=1"},
    {"reduce fn=mean axes=2x3", "reduce fn=mean axes=2,3"},
    {"clamp clamp_min=2 clamp_max=inf", "clamp clamp_min=2"},
    {"leaky_relu alpha=0.375", "leaky_relu alpha=0.375"},
};

START_TEST(fitting_meets_the_keys_and_keeps_the_cases)
{
    char pattern[200];
    snprintf(pattern, sizeof pattern, "conv then %s", FITTED[_i][0]);
    refops_suite *plain = suite_of("conv"), *suite = suite_of(pattern);
    ck_assert_uint_gt(refops_suite_count(plain), 50);
    ck_assert_uint_ge(refops_suite_count(suite), refops_suite_count(plain) * 95 / 100);
    for (size_t i = 0; i < refops_suite_count(suite); i++)
        ck_assert_str_eq(strstr(refops_suite_line(suite, i), "then ") + 5, FITTED[_i][1]);
    refops_suite_free(plain);
    refops_suite_free(suite);
}
END_TEST

/* Also where there is one channel, which a scalar would serve. */
static void check_b_is_per_channel(const char *line)
{
    struct case_spec spec;
    parse_case(&spec, line);
    const struct shape b = spec.stages[0].b.shape;
    ck_assert_msg(b.rank == 3 && b.size[0] == spec.sources[KEY_FILTER].shape.size[0] &&
                      b.size[1] == 1 && b.size[2] == 1,
                  "%s", line);
}

static enum shrink_answer always_fails(void *user, const char *line)
{
    (void)user;
    check_b_is_per_channel(line);
    return SHRINK_FAILS;
}

START_TEST(a_named_form_of_b_has_one_shape)
{
    const char *pattern = "conv then mul b=channel then " POOL;
    refops_suite *suite = suite_of(pattern);
    ck_assert_uint_gt(refops_suite_count(suite), 50);
    for (size_t i = 0; i < refops_suite_count(suite); i++)
        check_b_is_per_channel(refops_suite_line(suite, i));
    refops_suite_free(suite);

    const char *line = CONV " then mul b=4x1x1 then pool mode=avg window=2";
    struct accepts *accepts = accepts_of(pattern, NULL);
    struct case_data data;
    struct shrunk shrunk;
    load_case(&data, line);
    ck_assert(shrink_chain(line, &data.problem, &(struct shrinker){always_fails, NULL, accepts},
                           &shrunk));
    ck_assert_str_eq(
        shrunk.line,
        "conv src=1x1x2x2 filter=1x1x1x1 then mul b=1x1x1 then pool mode=avg window=2");
    case_release(&data);
    accepts_free(accepts);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_stage_must_meet_its_keys);
    tcase_add_test(tests, a_bad_key_of_a_stage_is_refused);
    tcase_add_loop_test(tests, fitting_meets_the_keys_and_keeps_the_cases, 0, COUNT_OF(FITTED));
    tcase_add_test(tests, a_named_form_of_b_has_one_shape);
}
