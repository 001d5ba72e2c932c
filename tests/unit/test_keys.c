/* What must hold for every row of the key table, and what is kept from backends of format 1. */
#include "accepts/pattern.h"
#include "backend/choice_cache.h"
#include "case/fields.h"
#include "case/values.h"
#include "op/resolved_call.h"
#include "support/cases.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct accepts_texts EVERYTHING = {.knows_everything = true};

static bool takes(struct accepts_texts texts, const struct problem *problem)
{
    struct accepts *accepts;
    refops_error error;
    ck_assert_msg(accepts_parse(&accepts, &texts, &error) == REFOPS_OK, "%s", error.message);
    const bool taken = accepts_match(accepts, problem, NULL);
    accepts_free(accepts);
    return taken;
}

static bool pattern_takes(const char *pattern, const struct problem *problem)
{
    return takes((struct accepts_texts){.backend_accepts = pattern}, problem);
}

/* The least that the operator needs, in integers if `quantised`. */
static void small_case(struct case_spec *spec, refops_op op, bool quantised)
{
    *spec = (struct case_spec){.op = op};
    ck_assert(!case_apply(spec, "src=1x2x12x12 filter=2x2x1x1 window=4 pool_window=4 out=2 a=5x2x2",
                          true, NULL));
    ck_assert(!case_apply(spec, op == REFOPS_REDUCE ? "fn=sum" : "fn=relu", true, NULL));
    if (quantised)
        ck_assert(!case_apply(spec, "dtype=i8 dst_scale=0.5", true, NULL));
}

static bool have_one_cache_key(const struct problem *a, const struct problem *b)
{
    struct choice_key keys[2] = {0};
    for (int i = 0; i < 2; i++) {
        struct resolved_call resolved;
        ck_assert(!resolved_call_make(&resolved, i ? b : a, NULL));
        choice_key_add_call(&keys[i], &resolved.call);
        resolved_call_free(&resolved);
    }
    const bool same =
        keys[0].size == keys[1].size && memcmp(keys[0].bytes, keys[1].bytes, keys[0].size) == 0;
    choice_key_free(&keys[0]);
    choice_key_free(&keys[1]);
    return same;
}

/* False if the value makes no valid case, or changes nothing. */
static bool check_value(struct addition row, bool quantised)
{
    struct case_spec spec, described;
    struct case_data plain, data;
    small_case(&spec, row.op, quantised);
    if (row.key == KEY_DIVISOR && key_applies(KEY_MODE, row.op))
        value_set(&spec, KEY_MODE, REFOPS_POOL_AVG);
    if (row.key == KEY_OUT_PAD)
        value_set_axes(&spec, KEY_STRIDE, 1, (int64_t[]){4});
    if (row.key == KEY_ALPHA)
        value_set(&spec, key_applies(KEY_FN, row.op) ? KEY_FN : KEY_ACT, REFOPS_ELU);
    if (row.key == KEY_B_SCALE || row.key == KEY_B_ZERO)
        ck_assert(!case_set(&spec, "fn", "add", NULL) && !case_set(&spec, "b", "2", NULL));
    const bool has_plain = case_plan(&plain, &spec, NULL, NULL) == REFOPS_OK;
    if (KEYS[row.key].kind == VALUE_AXES)
        value_set_axes(&spec, row.key, 1, &(int64_t){(int64_t)row.value});
    else
        value_set(&spec, row.key, row.value);
    bool differs = case_plan(&data, &spec, NULL, NULL) == REFOPS_OK && has_plain;
    if (differs) {
        const refops_call before = params_of_problem(&plain.problem);
        const refops_call after = params_of_problem(&data.problem);
        differs = field_get(&before, row.key) != field_get(&after, row.key) &&
                  row.value != key_default(row.key);
    }
    if (differs) {
        const char *name = KEYS[row.key].name;
        case_describe(&described, &data.problem);
        ck_assert_msg(value_real(&described, row.key) == row.value, "%s=%g", name, row.value);
        ck_assert_msg(!have_one_cache_key(&plain.problem, &data.problem), "%s", name);
        ck_assert_msg(takes(EVERYTHING, &data.problem), "%s", name);
        const bool is_released =
            format_of_op(row.op) == 1 && format_of_value(row.op, row.key, row.value) == 1;
        ck_assert_msg(pattern_takes(NULL, &data.problem) == is_released, "%s", name);
        ck_assert_msg((case_format(&described) == 1) == is_released, "%s", name);
        ck_assert_msg(pattern_takes("* * format=2", &data.problem) ==
                          (case_format(&described) <= 2),
                      "%s", name);
    }
    case_release(&plain);
    case_release(&data);
    return differs;
}

START_TEST(every_field_reaches_the_problem_the_cache_and_only_backends_that_know_it)
{
    const size_t count = additions_since(0, NULL, 0);
    struct addition *rows = calloc(count, sizeof *rows);
    bool checked[MAX_KEYS] = {false};
    additions_since(0, rows, count);
    for (const struct addition *row = rows; row < rows + count; row++)
        if (row->key != KEY_COUNT && key_has_field(row->key, row->op))
            checked[row->key] |= check_value(*row, false) || check_value(*row, true);
    free(rows);
    /* No sample of `groups` suits the case's channels. */
    for (enum key key = 0; key < KEY_COUNT; key++)
        ck_assert_msg(checked[key] || !KEYS[key].fields[0].part || key == KEY_GROUPS, "%s",
                      KEYS[key].name);
}
END_TEST

START_TEST(a_field_of_zero_is_the_default)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct key_row *row = &KEYS[key];
        if (!row->preset || !row->fields[0].part)
            continue;
        if (row->kind == VALUE_WORD)
            ck_assert_str_eq(row->preset, name_of(row->words, 0));
        if (row->kind == VALUE_FLAG)
            ck_assert_str_eq(row->preset, "0");
        if (row->kind == VALUE_INTEGER && key_default(key) != 0)
            ck_assert_msg(row->least > 0, "%s=0 would mean %s", row->name, row->preset);
    }
}
END_TEST

START_TEST(format_1_ends_where_the_first_release_did)
{
    static const struct {
        refops_op op;
        enum key key;
        int last, next;
    } ENDS[] = {
        {REFOPS_CONV, KEY_ACT, 4, 12},        {REFOPS_ELEMWISE, KEY_FN, 11, 12},
        {REFOPS_POOL, KEY_MODE, 2, 3},        {REFOPS_CONVPOOL, KEY_POOL_MODE, 2, 3},
        {REFOPS_POOL, KEY_INDEX, 2, 3},       {REFOPS_POOL, KEY_TIES, 3, 4},
        {REFOPS_CONV, KEY_NAN, 2, 3},         {REFOPS_CONV, KEY_REQUANT, 4, 5},
        {REFOPS_CONV, KEY_ROUND, 3, 4},       {REFOPS_CONV, KEY_MATH, 1, 2},
        {REFOPS_CONV, KEY_ACC, 2, 3},         {REFOPS_CONV, KEY_OPERANDS, 3, 4},
        {REFOPS_CONV, KEY_TRANSFORM, 3, 4},   {REFOPS_CONV, KEY_DATA, 12, 13},
        {REFOPS_CONV, KEY_DTYPE, 6, 11},      {REFOPS_CONV, KEY_BIAS_DTYPE, 6, 7},
        {REFOPS_CONV, KEY_FILTER_BITS, 7, 4}, {REFOPS_CONV, KEY_PAD_END, 0, -1},
    };
    for (size_t i = 0; i < COUNT_OF(ENDS); i++) {
        ck_assert_int_eq(format_of_value(ENDS[i].op, ENDS[i].key, ENDS[i].last), 1);
        ck_assert_int_gt(format_of_value(ENDS[i].op, ENDS[i].key, ENDS[i].next), 1);
    }
    for (int op = 0; op < 12; op++)
        ck_assert((format_of_op(op) == 1) == (op < 7));
    int keys = 0;
    for (enum key key = 0; key < MAX_KEYS; key++)
        keys += format_of_key(key) == 1;
    ck_assert_int_eq(keys, 60);
}
END_TEST

START_TEST(format_2_has_its_own_ends)
{
    static const struct {
        refops_op op;
        enum key key;
        int inside, outside;
    } ENDS[] = {
        {REFOPS_CONV, KEY_ACT, 23, 24},          {REFOPS_ELEMWISE, KEY_FN, 23, 24},
        {REFOPS_REDUCE, KEY_REDUCTION, 4, 5},    {REFOPS_CONV, KEY_PAD_MODE, 3, 4},
        {REFOPS_POOL, KEY_TIES, 4, 5},           {REFOPS_POOL, KEY_MAX_INIT, 1, 2},
        {REFOPS_CONV, KEY_ROUND, 4, 5},          {REFOPS_CONV, KEY_OPERANDS, 4, 5},
        {REFOPS_CONV, KEY_BOUND, 1, 2},          {REFOPS_CONV, KEY_DTYPE, 18, 19},
        {REFOPS_CONV, KEY_DTYPE, 11, 12},        {REFOPS_CONV, KEY_DTYPE, 15, 14},
        {REFOPS_CONV, KEY_FILTER_DTYPE, 14, 12}, {REFOPS_CONV, KEY_DST_DTYPE, 7, 8},
    };
    for (size_t i = 0; i < COUNT_OF(ENDS); i++) {
        ck_assert_int_eq(format_of_value(ENDS[i].op, ENDS[i].key, ENDS[i].inside), 2);
        ck_assert_int_gt(format_of_value(ENDS[i].op, ENDS[i].key, ENDS[i].outside), 2);
    }
    for (int op = 7; op < 12; op++)
        ck_assert((format_of_op(op) == 2) == (op < 11));
    int keys = 0;
    for (enum key key = 0; key < MAX_KEYS; key++)
        keys += format_of_key(key) == 2;
    ck_assert_int_eq(keys, 19);
}
END_TEST

/* `depth=3` in a case would fail a right kernel that never claimed it. */
START_TEST(a_format_asks_for_no_allowance)
{
    struct accepts *accepts;
    const struct accepts_texts texts = {.backend_accepts = "* * format=2"};
    ck_assert(!accepts_parse(&accepts, &texts, NULL));
    ck_assert_uint_gt(accepts->addition_count, 0);
    for (size_t i = 0; i < accepts->addition_count; i++) {
        const enum key key = accepts->additions[i].key;
        ck_assert(key == KEY_COUNT || KEYS[key].class != CLASS_ALLOWANCE);
    }
    accepts_free(accepts);
}
END_TEST

START_TEST(no_wildcard_takes_what_came_later)
{
    static const char *const RELEASED[] = {NULL, "* *", "conv *", "* * format=1",
                                           "conv dtype=* filter_dtype=* dst_dtype=* pad_end=*"};
    struct case_data data;
    load_case(&data, "conv src=1x2x5x5 filter=2x2x3x3 dtype=i8");
    struct problem forged[] = {data.problem, data.problem, data.problem};
    forged[0].conv.src.type = dtype_of(REFOPS_I16);
    forged[1].conv.params.pad_end[1] = -1;
    forged[2].conv.dst.type = dtype_of(REFOPS_F32);
    struct case_spec spec;
    for (size_t j = 0; j < COUNT_OF(RELEASED); j++) {
        ck_assert(pattern_takes(RELEASED[j], &data.problem));
        ck_assert(!pattern_takes(RELEASED[j], &forged[_i]));
    }
    ck_assert(takes(EVERYTHING, &forged[_i]));
    ck_assert(pattern_takes("* * format=2", &forged[_i]));
    case_describe(&spec, &forged[_i]);
    char *text = case_text(&spec, CASE_FULL);
    ck_assert_ptr_null(strstr(text, "format=1 "));
    free(text);
    case_release(&data);
}
END_TEST

/* Otherwise their fitted suites would change. */
START_TEST(released_patterns_ask_for_no_addition)
{
    static const char *const RELEASED[] = {NULL, "*", "* *", "* dtype=* act=* fn=* mode=* ties=*"};
    struct accepts *accepts;
    const struct accepts_texts texts = {.backend_accepts = RELEASED[_i]};
    ck_assert(!accepts_parse(&accepts, &texts, NULL));
    ck_assert_uint_eq(accepts->addition_count, 0);
    accepts_free(accepts);
}
END_TEST

/* A field of 0 stands for the default, so a typed 0 would silently become it. */
START_TEST(a_key_whose_default_is_not_zero_refuses_zero)
{
    int checked = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        for (refops_op op = 0; (int)op < OP_COUNT; op++) {
            if (!key_applies(key, op) || !key_has_field(key, op) || !KEYS[key].preset ||
                strtod(KEYS[key].preset, NULL) == 0)
                continue;
            char setting[64];
            struct case_spec spec;
            struct case_data data;
            small_case(&spec, op, false);
            snprintf(setting, sizeof setting, "%s=0", KEYS[key].name);
            ck_assert_msg(case_apply(&spec, setting, false, NULL) != REFOPS_OK ||
                              case_plan(&data, &spec, NULL, NULL) != REFOPS_OK,
                          "%s %s would mean %s", OPS[op].name, setting, KEYS[key].preset);
            checked++;
        }
    }
    ck_assert_int_gt(checked, 0);
}
END_TEST

START_TEST(a_pattern_cannot_ask_for_a_format_that_is_not_fixed)
{
    char pattern[32];
    struct accepts *accepts;
    refops_error error;
    snprintf(pattern, sizeof pattern, "* * format=%d", UNLISTED_FORMAT);
    ck_assert_int_eq(
        accepts_parse(&accepts, &(struct accepts_texts){.backend_accepts = pattern}, &error),
        REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "knows formats up to"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_field_reaches_the_problem_the_cache_and_only_backends_that_know_it);
    tcase_add_test(tests, a_field_of_zero_is_the_default);
    tcase_add_test(tests, a_key_whose_default_is_not_zero_refuses_zero);
    tcase_add_test(tests, format_1_ends_where_the_first_release_did);
    tcase_add_test(tests, format_2_has_its_own_ends);
    tcase_add_test(tests, a_format_asks_for_no_allowance);
    tcase_add_loop_test(tests, no_wildcard_takes_what_came_later, 0, 3);
    tcase_add_loop_test(tests, released_patterns_ask_for_no_addition, 0, 4);
    tcase_add_test(tests, a_pattern_cannot_ask_for_a_format_that_is_not_fixed);
}
