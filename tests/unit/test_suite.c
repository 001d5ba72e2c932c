#include "core/integer.h"
#include "data/generate.h"
#include "generate/random_case.h"
#include "suite/suite.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The suite's lines, each followed by "@PLACE|". */
static void check_lines(const char *text, const char *expected)
{
    struct suite suite = {0};
    refops_error error;
    char lines[2000] = "";
    ck_assert_msg(suite_add_text(&suite, text, "s.txt", KEEP_ALL, &error) == REFOPS_OK, "%s",
                  error.message);
    for (size_t i = 0; i < suite.count; i++)
        snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%s@%d|", suite.cases[i].line,
                 (int)suite.cases[i].place);
    ck_assert_str_eq(lines, expected);
    suite_free(&suite);
}

static void check_refused(const char *text, const char *message)
{
    struct suite suite = {0};
    refops_error error;
    ck_assert_int_ne(suite_add_text(&suite, text, "s.txt", KEEP_ALL, &error), REFOPS_OK);
    ck_assert_msg(strstr(error.message, message), "'%s' lacks '%s'", error.message, message);
    suite_free(&suite);
}

START_TEST(sweeps_expand_with_the_last_fastest)
{
    check_lines("elemwise a={2,3} fn={relu, tanh}",
                "elemwise a=2 fn=relu@1|elemwise a=2 fn=tanh@1|"
                "elemwise a=3 fn=relu@1|elemwise a=3 fn=tanh@1|");
    check_lines("elemwise a=2x{9..11} fn=relu",
                "elemwise a=2x9 fn=relu@1|elemwise a=2x10 fn=relu@1|elemwise a=2x11 fn=relu@1|");
    check_lines("elemwise {b=1 fn=add,} a=2", "elemwise b=1 fn=add a=2@1|elemwise  a=2@1|");
}
END_TEST

START_TEST(quotes_hide_sweeps_comments_and_spaces)
{
    check_lines("elemwise a=\"x  {1,2} #.npy\" # it's {", "elemwise a=\"x  {1,2} #.npy\"@1|");
    check_lines("elemwise a='{x}.npy' b=it's{1,2}.npy",
                "elemwise a='{x}.npy' b=it's1.npy@1|elemwise a='{x}.npy' b=it's2.npy@1|");
    check_lines("elemwise a={\"a,b.npy\",c#.npy}", "elemwise a=\"a,b.npy\"@1|elemwise a=c#.npy@1|");
}
END_TEST

START_TEST(text_as_editors_save_it)
{
    const char *expected = "elemwise a=2 fn=relu@2|elemwise a=3@5|";
    check_lines("# one\nelemwise a=2 \\\n  fn=relu\n\nelemwise a=3\n", expected);
    check_lines("# one\r\n\telemwise\ta=2 \\ # more\r\nfn=relu  \r\n \r\nelemwise a=3", expected);
    check_lines("\xef\xbb\xbf# one\relemwise a=2\\\rfn=relu\r\xc2\xa0\relemwise a=3 \\", expected);
}
END_TEST

START_TEST(errors_give_the_file_and_line)
{
    check_refused("elemwise a=1\n\nelemwise a=1 fn={relu,rleu}", "s.txt:3: fn");
    check_refused("\nelemwise a={1,2", "s.txt:2: a { has no }");
    check_refused("elemwise a=1}", "s.txt:1: a } has no {");
    check_refused("elemwise a={1,{2,3}}", "do not nest");
    check_refused("elemwise a={5..1}", "runs backwards");
    check_refused("elemwise a=\"x.npy\nelemwise a=1", "s.txt:1: a: a quote is not closed");
}
END_TEST

START_TEST(limits_are_refused_before_expanding)
{
    char text[1000] = "";
    check_refused("elemwise a={1..1000}x{1..101}", "more than 100000 cases");
    check_refused("elemwise a={-99999999999999999999..99999999999999999999}", "more than 100000");
    for (int i = 0; i < 11; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "elemwise a={1..100000}\n");
    check_refused(text, "s.txt:11: a suite holds at most 1000000");
}
END_TEST

START_TEST(shards_share_out_every_case)
{
    static const char *const BAD[] = {"0/3", "4/3", "2", "1/0", "1/2x", "", "-1/2", "/"};
    struct suite suite = {0};
    ck_assert_int_eq(suite_add_text(&suite, "elemwise a={1..8}", NULL, KEEP_ALL, NULL), REFOPS_OK);
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        ck_assert_int_eq(suite_keep_shard(&suite, BAD[i], NULL), REFOPS_BAD_INPUT);
    ck_assert_int_eq(suite_keep_shard(&suite, "2/3", NULL), REFOPS_OK);
    ck_assert_uint_eq(suite.count, 3);
    ck_assert_str_eq(suite.cases[0].line, "elemwise a=2");
    ck_assert_str_eq(suite.cases[2].line, "elemwise a=8");
    suite_free(&suite);
}
END_TEST

START_TEST(duplicates_keep_the_first)
{
    struct suite suite = {0};
    suite_add_text(&suite, "elemwise a={3,1}\nelemwise a={1,2,3}", NULL, KEEP_ALL, NULL);
    ck_assert_int_eq(suite_drop_duplicates(&suite, NULL), REFOPS_OK);
    ck_assert_uint_eq(suite.count, 3);
    ck_assert_int_eq(suite.cases[1].place, 1);
    ck_assert_str_eq(suite.cases[2].line, "elemwise a=2");
    suite_free(&suite);
}
END_TEST

START_TEST(random_cases_depend_on_seed_and_index_alone)
{
    struct suite whole = {0}, part = {0}, other = {0};
    suite_add_random(&whole, 7, 0, 20, NULL);
    suite_add_random(&part, 7, 15, 5, NULL);
    suite_add_random(&other, 8, 15, 5, NULL);
    for (int i = 0; i < 5; i++) {
        ck_assert_str_eq(part.cases[i].line, whole.cases[15 + i].line);
        ck_assert_str_ne(part.cases[i].line, other.cases[i].line);
        ck_assert_int_eq(part.cases[i].place, 15 + i);
    }
    suite_free(&whole);
    suite_free(&part);
    suite_free(&other);
}
END_TEST

START_TEST(a_sketch_reads_back_as_it_was_printed)
{
    for (int index = 0; index < test_rounds(1500); index++) {
        struct sketch_line line, again;
        struct sketch sketch;
        random_case(3, index, &line);
        ck_assert_int_eq(sketch_parse(&sketch, line.text, NULL), REFOPS_OK);
        ck_assert(sketch_to_line(&sketch, &again));
        ck_assert_str_eq(again.text, line.text);
    }
}
END_TEST

START_TEST(built_in_cases_are_valid)
{
    struct suite suite = {0};
    refops_error error;
    bool met[OP_COUNT][DTYPE_LAST + 1][DATA_KIND_COUNT] = {0};
    ck_assert_msg(suite_load(&suite, BUILTIN_SUITES[_i].name, &error) == REFOPS_OK, "%s",
                  error.message);
    for (size_t i = 0; i < suite.count; i++) {
        struct sketch sketch;
        if (sketch_parse(&sketch, suite.cases[i].line, &error) != REFOPS_OK)
            ck_abort_msg("%s: %s", suite.cases[i].line, error.message);
        met[sketch.op][sketch.dtype][sketch.data] = true;
    }
    for (int op = 0; op < OP_COUNT && strcmp(suite.name, "default") == 0; op++)
        for (int type = REFOPS_F32; type <= REFOPS_BF16; type++)
            ck_assert_msg(met[op][type][DATA_EXACT] && met[op][type][DATA_WIDE] &&
                              met[op][type][DATA_SPECIAL],
                          "default lacks %s dtype=%s data={exact,wide,special}", OPS[op].name,
                          dtype_of(type)->name);
    suite_free(&suite);
}
END_TEST

START_TEST(an_unknown_name_lists_the_built_in_ones)
{
    struct suite suite = {0};
    refops_error error;
    ck_assert_int_eq(suite_load(&suite, "defualt", &error), REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "smoke, default, models and random"));
    suite_free(&suite);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, sweeps_expand_with_the_last_fastest);
    tcase_add_test(tests, quotes_hide_sweeps_comments_and_spaces);
    tcase_add_test(tests, text_as_editors_save_it);
    tcase_add_test(tests, errors_give_the_file_and_line);
    tcase_add_test(tests, limits_are_refused_before_expanding);
    tcase_add_test(tests, shards_share_out_every_case);
    tcase_add_test(tests, duplicates_keep_the_first);
    tcase_add_test(tests, random_cases_depend_on_seed_and_index_alone);
    tcase_add_test(tests, a_sketch_reads_back_as_it_was_printed);
    if (has_time_for("every built-in case"))
        tcase_add_loop_test(tests, built_in_cases_are_valid, 0, 4);
    tcase_add_test(tests, an_unknown_name_lists_the_built_in_ones);
}
