/* Users' text in reports. */
#include "support/test.h"

#include "support/escape.h"

START_TEST(escapes_what_is_no_text)
{
    static const struct {
        enum escape escape;
        const char *text, *escaped;
    } TEXTS[] = {
        {ESCAPE_LINE, "\xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82",
         "\xc3\xa9\xe2\x82\xac\xf0\x9f\x99\x82"},
        {ESCAPE_LINE, "\xc0\xaf\xed\xa0\x80\xe2\x82", "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82"},
        {ESCAPE_LINE, "\xf4\x90\x80\x80\xc2\x9b\r", "\\xf4\\x90\\x80\\x80\\xc2\\x9b\\x0d"},
        {ESCAPE_XML, "]]>\xef\xbf\xbf\x01", "]]&#62;\\xef\\xbf\\xbf\\x01"},
        {ESCAPE_TAP, "a # SKIP\\\nok", "a \\# SKIP\\\\\\x0aok"},
        {ESCAPE_JSON, "\"\t\x80", "\\\"\\u0009\\\\x80"},
    };
    for (size_t i = 0; i < sizeof TEXTS / sizeof *TEXTS; i++) {
        char printed[128] = "";
        FILE *out = fmemopen(printed, sizeof printed, "w");
        print_escaped(out, TEXTS[i].escape, TEXTS[i].text);
        fclose(out);
        ck_assert_str_eq(printed, TEXTS[i].escaped);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, escapes_what_is_no_text);
}
