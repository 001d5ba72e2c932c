/* Shrinking, against conditions whose smallest case is known. */
#include "generate/sketch_case.h"
#include "suite/shrink.h"
#include "support/cases.h"
#include "support/test.h"

struct bug {
    bool (*shows)(const struct sketch *sketch);
    int stop_after, tries;
};

static enum shrink_answer try_case(void *user, const char *line)
{
    struct bug *bug = user;
    struct sketch sketch;
    if (sketch_parse(&sketch, line, NULL) != REFOPS_OK)
        ck_abort_msg("no valid case: %s", line);
    if (++bug->tries == bug->stop_after)
        return SHRINK_STOP;
    return bug->shows(&sketch) ? SHRINK_FAILS : SHRINK_PASSES;
}

static bool shrink(const char *line, const char *pattern, struct bug *bug, struct shrunk *shrunk)
{
    struct case_data data;
    struct accepts *accepts;
    const struct accepts_texts texts = {.backend_accepts = pattern};
    ck_assert_int_eq(accepts_parse(&accepts, &texts, NULL), REFOPS_OK);
    load_case(&data, line);
    const bool found =
        shrink_case(line, &data.problem, &(struct shrinker){try_case, bug, accepts}, shrunk);
    case_release(&data);
    accepts_free(accepts);
    return found;
}

static bool always(const struct sketch *sketch)
{
    return sketch != NULL;
}

static bool never(const struct sketch *sketch)
{
    return sketch == NULL;
}

static bool past_one_vector(const struct sketch *sketch)
{
    return sketch_output(sketch, 2) > 8 && sketch_output(sketch, 2) % 8 != 0;
}

static bool third_group_with_bias(const struct sketch *sketch)
{
    return sketch->groups >= 3 && sketch->bias;
}

static bool second_block(const struct sketch *sketch)
{
    return *sketch->layout && sketch->group_channels > 4;
}

static bool broadcasts(const struct sketch *sketch)
{
    return shape_count(&sketch->a) > shape_count(&sketch->b);
}

/* Two faults: shrinking one side of the padding alone would lead from the first to the second. */
static bool strided_or_lopsided(const struct sketch *sketch)
{
    const refops_axis *axis = &sketch->kernel.axis[2];
    return (axis->stride > 1 && axis->pad_begin > 1) || axis->pad_begin != axis->pad_end;
}

#define LARGE                                                                                      \
    "conv src=3x20x37x12 filter=18x3x3x2 bias=auto residual=auto layout=nhwc stride=2x1 pad=1 "    \
    "groups=6 act=tanh dtype=f16 data=wide seed=5 operands=bf16"

static const struct {
    const char *line, *pattern;
    bool (*shows)(const struct sketch *);
    const char *smallest;
    int64_t elements;
} CASES[] = {
    {LARGE, NULL, always, "conv src=1x1x1x1 filter=1x1x1x1 operands=bf16", 2},
    {LARGE, NULL, third_group_with_bias,
     "conv src=1x3x1x1 filter=3x1x1x1 bias=auto groups=3 operands=bf16", 9},
    {LARGE, "conv * layout=nhwc dtype=f16 kernel=3 pad=1", past_one_vector,
     "conv src=1x1x9x1 filter=1x3x3x1 layout=nhwc pad=1 dtype=f16 operands=bf16", 18},
    {"pool src=2x9x11x13x4 layout=nchw4c window=3 stride=2 ceil=1 index=image", NULL, second_block,
     "pool src=1x2x1x1x4 layout=nchw4c mode=max window=1", 8},
    {"conv src=2x4x6x6x4 filter=2x3x2x3x3x4x4 layout=nchw4c filter_layout=goihw4i4o",
     "conv layout=nchw4c filter_layout=goihw4i4o", always,
     "conv src=1x1x1x1x4 filter=1x1x1x1x1x4x4 layout=nchw4c filter_layout=goihw4i4o", 20},
    {"conv src=2x3x9 filter=2x3x3 stride=2 pad=2", NULL, strided_or_lopsided,
     "conv src=1x1x1 filter=1x1x3 stride=2 pad=2", 4},
    {"elemwise a=5x6x7 b=6x1 fn=mul dtype=i8", NULL, broadcasts, "elemwise a=2 b=1 fn=mul", 3},
};

START_TEST(reaches_the_smallest_case)
{
    struct shrunk shrunk;
    ck_assert(shrink(CASES[_i].line, CASES[_i].pattern, &(struct bug){.shows = CASES[_i].shows},
                     &shrunk));
    ck_assert_str_eq(shrunk.line, CASES[_i].smallest);
    ck_assert_int_eq(shrunk.input_elements, CASES[_i].elements);
}
END_TEST

START_TEST(says_when_nothing_simpler_fails)
{
    struct shrunk shrunk;
    ck_assert(!shrink(LARGE, NULL, &(struct bug){.shows = never}, &shrunk));
    ck_assert_int_gt(shrunk.tries, 50);
}
END_TEST

START_TEST(stops_when_told_and_keeps_what_it_has)
{
    struct shrunk shrunk;
    struct bug bug = {.shows = always, .stop_after = 3};
    ck_assert(shrink(LARGE, NULL, &bug, &shrunk));
    ck_assert_int_eq(bug.tries, 3);
    ck_assert_int_gt(shrunk.input_elements, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reaches_the_smallest_case, 0, sizeof CASES / sizeof *CASES);
    tcase_add_test(tests, says_when_nothing_simpler_fails);
    tcase_add_test(tests, stops_when_told_and_keeps_what_it_has);
}
