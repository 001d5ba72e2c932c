/* Finding a suite by its name: built in, or a file. */
#include "suite/suite.h"

#include "case/spec.h"
#include "core/error.h"
#include "core/integer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const struct builtin_suite BUILTIN_SUITES[] = {
    {"smoke", "a few small cases of every operator"},
    {"default", "every operator, dtype, layout and kind of data, at the edges of each parameter"},
    {"models", "the layers of ResNet-50, MobileNetV2 and a grouped 3-D network"},
    {"random", "seeded draws from the whole parameter space"},
    {NULL, NULL}};

/* The build makes these of golden/suites/, a string for each line. */
static const char *const SMOKE[] = {
#include "smoke.inc"
    NULL};
static const char *const DEFAULT[] = {
#include "default.inc"
    NULL};
static const char *const MODELS[] = {
#include "models.inc"
    NULL};
static const char *const NO_LINES[] = {NULL};

/* In the order of BUILTIN_SUITES: written lines, then random cases. Seed 0 is not one that users
 * start from, so that `random` adds to `default`. */
static const struct contents {
    const char *const *lines;
    enum freedom freedom;
    uint64_t seed;
    int64_t random_cases;
    bool has_design;
} CONTENTS[] = {{SMOKE, KEEP_OPERATOR, 0, 0, false},
                {DEFAULT, KEEP_OPERATOR, 0, 2600, true},
                {MODELS, KEEP_GEOMETRY, 0, 0, false},
                {NO_LINES, KEEP_OPERATOR, 1, SUITE_RANDOM_COUNT, false}};

static refops_status load_builtin(struct suite *suite, const struct contents *contents,
                                  refops_error *error)
{
    size_t size = 1;
    for (const char *const *line = contents->lines; *line; line++)
        size += strlen(*line);
    char *text = calloc(size, 1);
    if (!text)
        return no_memory(error, "a suite");
    char *end = text;
    for (const char *const *line = contents->lines; *line; line++)
        end = stpcpy(end, *line);
    refops_status status = suite_add_text(suite, text, suite->name, contents->freedom, error);
    free(text);
    suite->has_design = contents->has_design;
    if (status == REFOPS_OK)
        status = suite_add_random(suite, contents->seed, 0, contents->random_cases, error);
    return status;
}

static refops_status load_file(struct suite *suite, const char *path, refops_error *error)
{
    struct stat file;
    const char *slash = strrchr(path, '/');
    if (!slash && stat(path, &file) != 0)
        return bad_input(error,
                         "no suite or file is called '%s'; smoke, default, models and random are "
                         "built in",
                         path);
    if (slash) {
        suite->folder = strndup(path, (size_t)max64(slash - path, 1));
        if (!suite->folder)
            return no_memory(error, "a suite");
    }
    char *text;
    refops_status status = case_read_text(path, &text, error);
    if (status != REFOPS_OK)
        return status;
    status = suite_add_text(suite, text, path, KEEP_ALL, error);
    free(text);
    if (status == REFOPS_OK && suite->count == 0)
        return bad_input(error, "%s: it holds no case", path);
    return status;
}

bool suite_is_builtin(const char *name)
{
    for (const struct builtin_suite *builtin = BUILTIN_SUITES; builtin->name; builtin++)
        if (strcmp(name, builtin->name) == 0)
            return true;
    return false;
}

refops_status suite_load(struct suite *suite, const char *name_or_path, refops_error *error)
{
    free(suite->name);
    free(suite->folder);
    suite->folder = NULL;
    suite->name = strdup(name_or_path);
    if (!suite->name)
        return no_memory(error, "a suite");
    for (size_t i = 0; i < COUNT_OF(CONTENTS); i++)
        if (strcmp(name_or_path, BUILTIN_SUITES[i].name) == 0)
            return load_builtin(suite, &CONTENTS[i], error);
    return load_file(suite, name_or_path, error);
}
