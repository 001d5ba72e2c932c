/* Parsing, printing and changing case lines. */
#include "case/values.h"
#include "support/cases.h"
#include "support/random.h"
#include "support/test.h"

#include "refops/ops.h"

#include "core/integer.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_text(const struct case_spec *spec, enum case_style style, const char *expected)
{
    char *text = case_text(spec, style);
    ck_assert_str_eq(text, expected);
    free(text);
}

static const char CLEAN[] =
    "conv src=1x3x8x8 filter=4x3x3x3 layout=nchw stride=2x1 flip=1 dtype=f16";
static const char *const SPELLINGS[] = {
    "\xef\xbb\xbf"
    "conv src=1x3x8x8 filter=4x3x3x3 layout=nchw stride=2x1 flip=1 dtype=f16\r\n",
    "# a layer\r\rconv\tsrc=1x3x8x8 # it's \"small\r filter=4x3x3x3\n\nlayout=nchw stride=2,1\n"
    "flip=true dtype=fp16 # the end",
    "CONV SRC=1X3X8X8 Filter=4x3x3x3 LAYOUT=NCHW STRIDE=2X1 FLIP=True DTYPE=Float16",
    "conv src=(1, 3, 8, 8), filter=[4,3,3,3], layout='nchw', stride=(2, 1,), flip=on, dtype=half",
    "conv src = 1x3x8x8 \\\r\n filter =4x3x3x3 layout= nchw stride=2, 1 flip=1; 'dtype=f16'",
    "format=1 dtype=f16 conv\xc2\xa0src=1\xc3\x97"
    "3x8x8 filter=\"4 x 3 x 3 x 3\" layout=nchw stride=+2x1 flip=1 pad=valid act=identity",
};

START_TEST(spellings_give_the_clean_case)
{
    struct case_spec spec;
    parse_case(&spec, SPELLINGS[_i]);
    assert_text(&spec, CASE_SHORT, CLEAN);
}

static const struct {
    const char *text, *message;
} REFUSED[] = {
    {" # nothing\n", "the case is empty"},
    {"src=1x1x4", "the operator is missing"},
    {"conv2d src=1x1x4", "did you mean conv?"},
    {"matmul", "conv, conv_backward_data"},
    {"\xff\xfe"
     "c",
     "UTF-16"},
    {"conv depthwise=1", "depthwise: only `accepts` has this key; in a case, write groups=C"},
    {"conv strdie=2", "unknown key 'strdie'; did you mean stride?"},
    {"conv padding=2", "did you mean pad?"},
    {"conv weight=w.npy", "did you mean filter?"},
    {"pool kernel_size=2", "did you mean window?"},
    {"conv zzz=2", "`refops list`"},
    {"conv window=3", "window: conv does not take this key; it is for pool or pool_backward"},
    {"convpool window=3", "did you mean pool_window?"},
    {"pool pool_mode=avg", "did you mean mode?"},
    {"conv pad=1 PAD=2", "pad is given twice, as 1 and as 2"},
    {"warp speed=9 format=99", "format=99 is newer"},
    {"conv pad= stride=2", "pad: the value is missing"},
    {"conv flip", "flip: '=' and the value are missing"},
    {"conv src=my file.npy", "double quotes"},
    {"conv src=\"x.npy\nfilter=w.npy\"", "src: a quote is not closed"},
    {"conv pad=1\npool window=2", "second case"},
    {"conv src=x.bin", "x.bin:1x3x8x8"},
    {"conv src=x.pt", "numpy.save"},
    {"conv src=1x3x", "src: '1x3x' does not fit"},
    {"conv src=1x-3x4", "src: '1x-3x4' does not fit"},
    {"conv src=auto", "src: 'auto' does not fit"},
    {"conv src=99999999999999999999", "src: '99999999999999999999' does not fit"},
    {"conv stride=0", "stride: '0' does not fit; it takes an integer from 1"},
    {"conv stride=1.5", "stride: '1.5' does not fit"},
    {"conv pad=1x1x1x1", "one per spatial axis"},
    {"conv act=rleu", "Did you mean relu?"},
    {"conv act=add", "it takes identity, relu, sigmoid, tanh"},
    {"conv dtype=f64", "it takes f32, f16, bf16, i8, u8"},
    {"conv dtype={f32,f16}", "suite files"},
    {"conv dst_scale=0,5", "decimal point"},
    {"conv dst_scale=1e-60", "a positive f32 number"},
    {"conv clamp_min=nan", "clamp_min: 'nan' does not fit"},
    {"conv flip=2", "0 or 1"},
    {"conv layout=nchx", "layout: 'nchx' is no layout"},
};

START_TEST(bad_lines_get_their_message)
{
    struct case_spec spec;
    refops_error error;
    ck_assert_int_eq(case_parse(&spec, REFUSED[_i].text, NULL, &error), REFOPS_BAD_INPUT);
    ck_assert_msg(strstr(error.message, REFUSED[_i].message), "%s", error.message);
}

START_TEST(paths_keep_their_letters_and_start_at_the_folder)
{
    struct case_spec spec;
    ck_assert_int_eq(case_parse(&spec,
                                "conv src=\"My \"\"X\"\"#1.NPY\" filter=/w.bin:(4, 3,3,3) "
                                "bias=Bob's.npy",
                                "data", NULL),
                     REFOPS_OK);
    ck_assert_str_eq(case_get(&spec, "src").text, "data/My \"X\"#1.NPY");
    ck_assert_str_eq(case_get(&spec, "filter").text, "/w.bin:4x3x3x3");
    assert_text(&spec, CASE_SHELL,
                "conv src='\"data/My \"\"X\"\"#1.NPY\"' filter=/w.bin:4x3x3x3 "
                "bias='\"data/Bob'\\''s.npy\"'");
}

START_TEST(a_word_is_one_token_unless_it_is_plainly_several)
{
    struct case_spec spec;
    const char *const words[] = {
        "conv flip=1", "src=my x #2.npy",     "filter=w.npy groups=2", "stride=[2,",
        "1]",          "bias=\"a pad=1.npy\""};
    ck_assert_int_eq(case_parse_words(&spec, COUNT_OF(words), words, NULL), REFOPS_OK);
    assert_text(&spec, CASE_SHORT,
                "conv src=\"my x #2.npy\" filter=w.npy bias=\"a pad=1.npy\" stride=2x1 groups=2 "
                "flip=1");
}

START_TEST(keys_are_set_got_and_applied)
{
    struct case_spec spec;
    parse_case(&spec, "pool src=1x1x4x4 window=2 acc=f16");
    ck_assert_str_eq(case_get(&spec, "ties").text, "first");
    ck_assert_str_eq(case_get(&spec, "stride").text, "");
    ck_assert_int_eq(case_set(&spec, "window", "0", NULL), REFOPS_BAD_INPUT);
    ck_assert_int_eq(case_apply(&spec, "ftz=1 filter_bits=7", false, NULL), REFOPS_BAD_INPUT);
    ck_assert(!case_has(&spec, "ftz"));
    ck_assert_int_eq(case_apply(&spec, "acc=bf16 filter_bits=7 stride=1", true, NULL), REFOPS_OK);
    value_clear(&spec, KEY_SRC);
    assert_text(&spec, CASE_SHORT, "pool window=2 stride=1 acc=bf16");
}

START_TEST(logical_sizes_are_stored_in_the_layout)
{
    struct case_spec spec;
    const struct shape src = {4, {2, 8, 5, 6}}, filter = {4, {24, 4, 3, 1}};
    parse_case(&spec, "conv layout=nhwc groups=2");
    ck_assert_int_eq(case_set_sizes(&spec, ROLE_SRC, &src, NULL), REFOPS_OK);
    ck_assert_int_eq(case_set_sizes(&spec, ROLE_FILTER, &filter, NULL), REFOPS_OK);
    assert_text(&spec, CASE_SHORT, "conv src=2x5x6x8 filter=24x3x1x4 layout=nhwc groups=2");
    parse_case(&spec, "conv layout=nchw16c filter_layout=goihw4o groups=2");
    ck_assert_int_eq(case_set_sizes(&spec, ROLE_SRC, &src, NULL), REFOPS_OK);
    ck_assert_str_eq(case_get(&spec, "src").text, "2x1x5x6x16");
    ck_assert_int_eq(case_set_sizes(&spec, ROLE_FILTER, &filter, NULL), REFOPS_OK);
    ck_assert_str_eq(case_get(&spec, "filter").text, "2x3x4x3x1x4");
    parse_case(&spec, "conv layout=nchw16n");
    ck_assert_int_eq(case_set_sizes(&spec, ROLE_SRC, &src, NULL), REFOPS_BAD_INPUT);
}

static void draw_path(uint64_t *random, char *text)
{
    static const char LETTERS[] = "aB/. \t\"'#=,;:()[]\\$\xc2\xa0";
    int length = 0;
    while (length < 12 && random_between(random, 0, 6))
        text[length++] = LETTERS[random_between(random, 0, sizeof LETTERS - 2)];
    snprintf(text + length, 16, "%s", random_between(random, 0, 1) ? ".npy" : "x:2x3");
}

static void draw_value(uint64_t *random, enum key key, char text[64])
{
    const struct key_row *row = &KEYS[key];
    const int64_t number =
        random_between(random, row->least, key == KEY_FORMAT ? 1 : min64(row->most, INT32_MAX));
    int words = 1;
    switch (row->kind) {
    case VALUE_TENSOR:
    case VALUE_CHANNELS:
        if (random_between(random, 0, 1))
            draw_path(random, text);
        else
            snprintf(text, 64, "%" PRId64, random_between(random, 1, 999));
        break;
    case VALUE_LAYOUT: snprintf(text, 64, key == KEY_FILTER_LAYOUT ? "HWIO" : "nchw4"); break;
    case VALUE_WORD:
        while (names_list(row->words).words[words])
            words++;
        snprintf(text, 64, "%s",
                 names_list(row->words).words[random_between(random, 0, words - 1)]);
        break;
    case VALUE_FLAG: snprintf(text, 64, "%d", (int)random_between(random, 0, 1)); break;
    case VALUE_INTEGER: snprintf(text, 64, "%" PRId64, number); break;
    case VALUE_AXES:
        snprintf(text, 64, random_between(random, 0, 1) ? "%" PRId64 : "1,%" PRId64, number);
        if (row->words.list && random_between(random, 0, 1))
            snprintf(text, 64, "%s", row->words.list[random_between(random, 0, 1)]);
        break;
    case VALUE_AXIS_SET: snprintf(text, 64, "11,%" PRId64, number % 11); break;
    case VALUE_DTYPE: snprintf(text, 64, "uint8"); break;
    default:
        snprintf(text, 64, "%a",
                 ldexp(1 + random_unit(random), (int)random_between(random, -140, 120)));
    }
}

static void assert_same_values(const struct case_spec *a, const struct case_spec *b)
{
    ck_assert_int_eq(a->op, b->op);
    bool same = true;
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (key != KEY_FORMAT) /* which printing works out */
            same = same && a->settings[key].real == b->settings[key].real &&
                   strcmp(case_get(a, KEYS[key].name).text, case_get(b, KEYS[key].name).text) == 0;
    ck_assert_msg(same, "%s\n%s", case_text(a, CASE_FULL), case_text(b, CASE_FULL));
}

START_TEST(printing_and_parsing_round_trip)
{
    uint64_t random = 1;
    for (int round = 0; round < test_rounds(600); round++) {
        struct case_spec spec = {.op = round % OP_COUNT}, again;
        for (enum key key = 0; key < KEY_COUNT; key++) {
            char value[64];
            if (!key_applies(key, spec.op) || random_between(&random, 0, 1))
                continue;
            draw_value(&random, key, value);
            ck_assert_msg(case_set(&spec, KEYS[key].name, value, NULL) == REFOPS_OK, "%s=%s",
                          KEYS[key].name, value);
        }
        char *text = case_text(&spec, round % 2 ? CASE_FULL : CASE_SHORT);
        parse_case(&again, text);
        assert_same_values(&spec, &again);
        ck_assert_int_eq(case_parse_words(&again, 1, (const char *const *)&text, NULL), REFOPS_OK);
        assert_same_values(&spec, &again);
        free(text);
    }
}

/* `make test` compiles one into TEST_LOCALES. */
static bool enter_comma_locale(void)
{
    const char *folder = getenv("TEST_LOCALES");
    if (folder)
        setenv("LOCPATH", folder, 1);
    return setlocale(LC_NUMERIC, "de_DE.UTF-8") != NULL;
}

START_TEST(numbers_ignore_the_locale)
{
    ck_assert(enter_comma_locale());
    struct case_spec spec;
    parse_case(&spec, "conv clamp_max=2.5 dst_scale=0.1");
    ck_assert(spec.settings[KEY_CLAMP_MAX].real == 2.5);
    assert_text(&spec, CASE_SHORT, "conv clamp_max=2.5 dst_scale=0.1");

    float a = 0.5F, got = 0.25F;
    refops_verdict verdict;
    const refops_call call = {.op = REFOPS_ELEMWISE,
                              .elemwise = &(refops_elemwise_params){.fn = REFOPS_TANH},
                              .a = &(refops_tensor){.data = &a, .rank = 1, .shape = {1}},
                              .dst = &(refops_tensor){.data = &got, .rank = 1, .shape = {1}}};
    ck_assert_int_eq(refops_verify(&call, 0, &verdict, NULL), REFOPS_MISMATCH);
    ck_assert_ptr_nonnull(strstr(verdict.report, "[0.462"));
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, spellings_give_the_clean_case, 0, COUNT_OF(SPELLINGS));
    tcase_add_loop_test(tests, bad_lines_get_their_message, 0, COUNT_OF(REFUSED));
    tcase_add_test(tests, paths_keep_their_letters_and_start_at_the_folder);
    tcase_add_test(tests, a_word_is_one_token_unless_it_is_plainly_several);
    tcase_add_test(tests, keys_are_set_got_and_applied);
    tcase_add_test(tests, logical_sizes_are_stored_in_the_layout);
    tcase_add_test(tests, printing_and_parsing_round_trip);
    if (enter_comma_locale())
        tcase_add_test(tests, numbers_ignore_the_locale);
    else
        skip_test("no locale with a decimal comma is installed");
    setlocale(LC_NUMERIC, "C");
}
