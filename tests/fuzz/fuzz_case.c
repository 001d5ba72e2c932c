/* libFuzzer target. Any text is refused with a message, or is a case that prints and parses back
 * to itself. Small cases without files are also planned, generated and resolved. */
#include "case/data.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(bool holds, const char *what, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", what, text);
    abort();
}

static void check_round_trip(const struct case_spec *spec, enum case_style style)
{
    struct case_spec again;
    char *text = case_text(spec, style);
    require(case_parse(&again, text, NULL, NULL) == REFOPS_OK, "printed, but not parsed", text);
    char *text_again = case_text(&again, style);
    require(strcmp(text, text_again) == 0, "parsed as another case", text);
    free(text);
    free(text_again);
}

static bool names_a_file(const struct case_spec *spec)
{
    for (int key = 0; key < SOURCE_KEY_COUNT; key++)
        if (spec->sources[key].path[0])
            return true;
    return false;
}

static void check_plan(const struct case_spec *spec, const char *text)
{
    const struct case_setup setup = {.run = {.max_bytes = 1 << 16, .threads = 1},
                                     .output_copies = 1};
    struct case_data data, again;
    if (case_plan(&data, spec, &setup, NULL) == REFOPS_OK) {
        struct case_spec resolved;
        require(case_load(&data, NULL) == REFOPS_OK, "planned, but not loaded", text);
        case_resolved(&data, false, &resolved);
        check_round_trip(&resolved, CASE_FULL);
        require(case_plan(&again, &resolved, &setup, NULL) == REFOPS_OK, "refused once resolved",
                text);
        case_release(&again);
    }
    case_release(&data);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup(size ? (const char *)bytes : "", size);
    struct case_spec spec;
    refops_error error = {0};
    case_parse_words(&spec, 1, (const char *const *)&text, NULL);
    if (case_parse(&spec, text, NULL, &error) == REFOPS_OK) {
        check_round_trip(&spec, CASE_SHORT);
        if (!names_a_file(&spec))
            check_plan(&spec, text);
    } else {
        require(error.message[0], "refused without a message", text);
    }
    free(text);
    return 0;
}
