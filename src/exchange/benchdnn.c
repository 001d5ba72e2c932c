/* Defaults and deductions are those of oneDNN's tests/benchdnn/{conv,deconv,pool}/ and doc/. */
#include "exchange/benchdnn.h"

#include "case/words.h"
#include "core/integer.h"
#include "exchange/pasted.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COMBINATIONS = 4096, ABSENT = -1 };

/* Per-axis entries come as d, h, w. */
enum entry { G, MB, IC, OC, IN, OUT = IN + 3, K = OUT + 3, S = K + 3, P = S + 3, D = P + 3 };
static const char *const ENTRIES[] = {"g",  "mb", "ic", "oc", "id", "ih", "iw", "od",
                                      "oh", "ow", "kd", "kh", "kw", "sd", "sh", "sw",
                                      "pd", "ph", "pw", "dd", "dh", "dw"};

/* The entry that the text starts with, number and all, or ABSENT. */
static int entry_at(const char *text)
{
    for (int entry = 0; entry < (int)COUNT_OF(ENTRIES); entry++) {
        const size_t length = strlen(ENTRIES[entry]);
        if (strncmp(text, ENTRIES[entry], length) == 0 && is_digit(text[length]))
            return entry;
    }
    return ABSENT;
}

static bool is_descriptor(const char *word)
{
    const char *channels = strstr(word, "ic");
    return entry_at(word) != ABSENT && channels && is_digit(channels[2]);
}

/* The length of the entries that the text starts with. */
static size_t entries_length(const char *text)
{
    const char *c = text;
    for (int entry; (entry = entry_at(c)) != ABSENT; c += *c == '_') {
        c += strlen(ENTRIES[entry]);
        c += strspn(c, "0123456789");
    }
    return (size_t)(c - text);
}

bool is_cut_descriptor(const char *start, const char *rest)
{
    char whole[2 * BENCHDNN_VALUE_SIZE];
    if ((is_descriptor(start) && is_descriptor(rest)) ||
        (size_t)snprintf(whole, sizeof whole, "%s%s", start, rest) >= sizeof whole)
        return false;
    pasted_trim(whole);
    const size_t length = entries_length(whole);
    return is_descriptor(whole) && length > strlen(start) &&
           (!whole[length] || whole[length] == 'n');
}

/* It ends at its name, or at the comma of a performance report. */
static refops_status read_entries(const char *text, int64_t *values, refops_error *error)
{
    for (size_t i = 0; i < COUNT_OF(ENTRIES); i++)
        values[i] = ABSENT;
    while (*text && *text != 'n' && *text != ',' && *text != ';') {
        const int entry = entry_at(text);
        if (entry == ABSENT)
            return bad_input(error, "'%.20s' is no entry of a descriptor", text);
        char *end = NULL;
        values[entry] = strtoll(text + strlen(ENTRIES[entry]), &end, 10);
        if (values[entry] > IMPORT_LARGEST || (values[entry] == 0 && entry < P))
            return bad_input(error, "%s is out of range", ENTRIES[entry]);
        text = end + (*end == '_');
    }
    return REFOPS_OK;
}

/* In a pooling, a dilation alone does not count. */
static bool mentions_axis(const int64_t *values, int dhw, bool pools)
{
    return values[IN + dhw] > 0 || values[OUT + dhw] > 0 || values[K + dhw] > 0 ||
           values[S + dhw] > 1 || values[P + dhw] > 0 || (!pools && values[D + dhw] > 0);
}

/* benchdnn counts dilation from 0, and its divisions truncate. */
static refops_status read_axis(const int64_t *values, int dhw, bool is_deconv, refops_axis *axis,
                               refops_error *error)
{
    if (values[IN + dhw] == ABSENT || values[K + dhw] == ABSENT)
        return bad_input(error, "it needs both %s and %s", ENTRIES[IN + dhw], ENTRIES[K + dhw]);
    *axis = (refops_axis){.input = values[IN + dhw],
                          .output = values[OUT + dhw],
                          .taps = values[K + dhw],
                          .stride = max64(values[S + dhw], 1),
                          .dilation = max64(values[D + dhw], 0) + 1,
                          .pad_begin = max64(values[P + dhw], 0)};
    const int64_t extent = axis_extent(axis);
    if (axis->output == ABSENT && is_deconv)
        axis->output = (axis->input - 1) * axis->stride + extent - 2 * axis->pad_begin;
    else if (axis->output == ABSENT)
        axis->output = (axis->input + 2 * axis->pad_begin - extent) / axis->stride + 1;
    else if (values[P + dhw] == ABSENT && is_deconv)
        axis->pad_begin = ((axis->input - 1) * axis->stride + extent - axis->output) / 2;
    else if (values[P + dhw] == ABSENT)
        axis->pad_begin = ((axis->output - 1) * axis->stride + extent - axis->input) / 2;
    return REFOPS_OK;
}

static refops_status read_descriptor(const char *text, struct benchdnn_problem *problem,
                                     refops_error *error)
{
    int64_t values[COUNT_OF(ENTRIES)];
    refops_status status = read_entries(text, values, error);
    if (status != REFOPS_OK)
        return status;
    if (problem->driver == DRIVER_UNSTATED)
        problem->driver = values[OC] == ABSENT ? DRIVER_POOL : DRIVER_CONV;
    const bool pools = problem->driver == DRIVER_POOL;
    if (values[IC] == ABSENT || (!pools && values[OC] == ABSENT))
        return bad_input(error, "it needs %s", values[IC] == ABSENT ? "ic" : "oc");
    if (pools && (values[OC] != ABSENT || values[G] != ABSENT))
        return bad_input(error, "a pooling has neither oc nor g");

    const bool d = mentions_axis(values, 0, pools), h = mentions_axis(values, 1, pools);
    const bool w = mentions_axis(values, 2, pools);
    if (d && h != w)
        return bad_input(error, "a 3-D descriptor has both h and w, or neither");
    refops_geometry *geometry = &problem->geometry;
    *geometry = (refops_geometry){.spatial_rank = d ? 3 : 1 + h,
                                  .batch = values[MB] == ABSENT ? 2 : values[MB],
                                  .src_channels = values[IC],
                                  .dst_channels = values[OC],
                                  .groups = max64(values[G], 1)};
    problem->has_groups = values[G] != ABSENT;
    /* Axes that are left out repeat the first. */
    const int first = 3 - geometry->spatial_rank;
    for (int dhw = first; status == REFOPS_OK && dhw < 3; dhw++)
        status = read_axis(values, w ? dhw : first, problem->driver == DRIVER_DECONV,
                           &geometry->conv[dhw], error);
    return status;
}

static int64_t list_length(const char *list)
{
    int64_t length = 1;
    for (; *list; list++)
        length += *list == ',';
    return length;
}

static void pick_values(const struct benchdnn_state *state, int64_t combination,
                        struct benchdnn_problem *problem)
{
    for (int knob = KNOB_COUNT - 1; knob >= 0; knob--) {
        const char *item = state->knobs[knob];
        const int64_t length = list_length(item);
        for (int64_t skipped = 0; skipped < combination % length; skipped++)
            item += strcspn(item, ",") + 1;
        combination /= length;
        snprintf(problem->knobs[knob], BENCHDNN_VALUE_SIZE, "%.*s", (int)strcspn(item, ","), item);
    }
}

static void import_descriptor(struct import *import, const struct benchdnn_state *state,
                              const char *text, const char *loose)
{
    struct benchdnn_problem problem = {.driver = state->driver};
    refops_error error;
    int64_t combinations = 1;
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        combinations = saturating_mul(combinations, list_length(state->knobs[knob]));

    if (state->garbled[0])
        import_refuse(import, "benchdnn: '%s' may be part of an option; write each as --name=value",
                      state->garbled);
    else if (loose)
        import_refuse(import, "benchdnn %.200s: '%.80s' may be part of it", text, loose);
    else if (state->unmapped[0])
        import_refuse(import, "benchdnn %s: no case expresses it", state->unmapped);
    else if (combinations > MOST_COMBINATIONS)
        import_refuse(import, "benchdnn: more than %d combinations of options", MOST_COMBINATIONS);
    else if (read_descriptor(text, &problem, &error) != REFOPS_OK)
        import_refuse(import, "benchdnn %.200s: %s", text, error.message);
    else
        for (int64_t i = 0; i < combinations; i++) {
            pick_values(state, i, &problem);
            if (benchdnn_problem_add(import, &problem, &error) != REFOPS_OK)
                import_refuse(import, "benchdnn %s", error.message);
        }
}

static enum benchdnn_driver driver_named(const char *word)
{
    static const char *const NAMES[] = {
        "--conv",    "--deconv",  "--pool",  "--binary",    "--bnorm",   "--brgemm",
        "--concat",  "--eltwise", "--gnorm", "--graph",     "--ip",      "--lnorm",
        "--lrn",     "--matmul",  "--prelu", "--rnn",       "--reorder", "--resampling",
        "--shuffle", "--softmax", "--sum",   "--reduction", NULL};
    return (enum benchdnn_driver)min64(DRIVER_CONV + word_find(word, NAMES), DRIVER_OTHER);
}

/* These change how benchdnn runs, and not the problem. */
static bool is_ignored(const char *name)
{
    /* clang-format off */
    static const char *const NAMES[] = {
        "allow-enum-tags-only", "allow-unimpl", "attr-deterministic", "attr-same-pd-check",
        "attr-scratchpad", "canonical", "check-ref-impl", "cold-cache", "cpu-isa-hints", "ctx-exe",
        "ctx-init", "engine", "execution-mode", "fast-ref", "fast-ref-gpu", "fix-times-per-prb",
        "global-impl", "global-skip-impl", "impl", "max-ms-per-prb", "mem-check", "memory-kind",
        "mode", "mode-modifier", "num-streams", "perf-template", "repeats-per-prb", "skip-impl",
        "stream-kind", "summary", "verbose", NULL};
    /* clang-format on */
    return word_find(name, NAMES) >= 0;
}

static void take_option(struct import *import, struct benchdnn_state *state, const char *word)
{
    const enum benchdnn_driver driver = driver_named(word);
    if (driver == DRIVER_OTHER)
        import_refuse(import, "benchdnn %s has no case", word);
    if (driver != DRIVER_UNSTATED || strcmp(word, "--reset") == 0) {
        *state = (struct benchdnn_state){.driver = driver ? driver : state->driver};
        return;
    }
    const char *equals = strchr(word, '=');
    if (state->driver == DRIVER_OTHER || !is_flag(word) || (!equals && !state->driver))
        return;
    if (!equals) {
        snprintf(state->garbled, sizeof state->garbled, "%s", word);
        return;
    }
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(equals - word - 2), word + 2);
    for (char *underscore = name; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    /* --cfg is the older spelling of --dt. */
    const int knob = strcmp(name, "cfg") == 0 ? KNOB_DT : word_find(name, KNOB_NAMES);
    if (knob >= 0 && strlen(equals) <= BENCHDNN_VALUE_SIZE)
        snprintf(state->knobs[knob], BENCHDNN_VALUE_SIZE, "%s", equals + 1);
    else if (strcmp(name, "batch") == 0)
        import_refuse(import, "benchdnn %.200s: import that file itself", word);
    else if (equals[1] && !is_ignored(name))
        snprintf(state->unmapped, sizeof state->unmapped, "%s", word);
}

bool is_benchdnn_line(int count, char *const *words)
{
    for (int i = 0; i < count; i++)
        if (driver_named(words[i]) != DRIVER_UNSTATED || is_descriptor(words[i]))
            return true;
    return count > 0 && word_starts(words[0], "--") &&
           (strchr(words[0], '=') || strcmp(words[0], "--reset") == 0);
}

/* An option or a driver that has lost a dash, or has something stuck to its front. */
static bool is_damaged_option(const char *word)
{
    const char *dashes = strstr(word, "--");
    const char *start = dashes ? dashes + 2 : word + strcspn(word, "abcdefghijklmnopqrstuvwxyz");
    char name[64];
    snprintf(name, sizeof name, "--%.*s", (int)strcspn(start, "="), start);
    if (strchr(start, '='))
        return word_find(name + 2, KNOB_NAMES) >= 0 || word_equals(name + 2, "cfg");
    const bool has_dash = start > word && (start[-1] == '-' || (unsigned char)start[-1] > 127);
    return has_dash && driver_named(name) != DRIVER_UNSTATED;
}

/* A shell variable, an ellipsis, or the rest of an option that a space or a line's end has cut. */
static bool may_hide_option(const struct benchdnn_state *state, const char *word, bool starts_line)
{
    if (!state->follows_option)
        return false;
    return (word[0] == '$' && word[1]) || strchr("+:", word[0]) || is_ellipsis(word) ||
           (starts_line && word[0] != '-' && word[strspn(word, ">")] && !strstr(word, "benchdnn"));
}

/* The word beside that descriptor which a space may have cut from it, such as "ph1"; or NULL. */
static const char *loose_entries(int count, char **words, int descriptor)
{
    for (int i = descriptor - 1; i <= descriptor + 1; i += 2)
        if (i >= 0 && i < count && !is_descriptor(words[i]) && entry_at(words[i]) != ABSENT)
            return words[i];
    return NULL;
}

/* Returns the number of words before any comment. */
static int isolate_words(int count, char **words)
{
    for (int i = 0; i < count; i++) {
        char *after_comma = strstr(words[i], ",--"); /* in a performance report */
        if (after_comma)
            words[i] = after_comma + 1;
        if (words[i][0] == '#' && (i > 0 || count < 2 || !word_ends(words[1], "benchdnn")))
            return i; /* unless it is root's prompt */
        if (is_descriptor(words[i]))
            pasted_trim(words[i]);
    }
    return count;
}

void import_benchdnn(struct import *import, struct benchdnn_state *state, int count, char **words)
{
    count = isolate_words(count, words);
    if (count == 0)
        return;
    /* A command's options reach only the lines that it is wrapped into. */
    const bool starts_as_batch = word_starts(words[0], "--") || is_descriptor(words[0]);
    bool is_ours = starts_as_batch || is_benchdnn_line(count, words);
    for (int i = 0; state->follows_option && i < count; i++)
        is_ours |= is_damaged_option(words[i]); /* which a whole one passes for, too */
    const bool goes_on = state->follows_option ? is_ours : state->is_open && starts_as_batch;
    if (state->in_command && (!goes_on || strcmp(words[0], "--reset") == 0))
        *state = (struct benchdnn_state){0};
    if (!is_ours)
        return;

    bool has_driver = false, has_descriptor = false;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        const bool is_option = word_starts(word, "--"), is_problem = is_descriptor(word);
        if (is_option)
            take_option(import, state, word);
        else if (is_problem && state->driver != DRIVER_OTHER)
            import_descriptor(import, state, word, loose_entries(count, words, i));
        else if (is_damaged_option(word) || may_hide_option(state, word, i == 0))
            snprintf(state->garbled, sizeof state->garbled, "%s", word);
        has_driver |= driver_named(word) != DRIVER_UNSTATED;
        has_descriptor |= is_problem;
        state->follows_option = word[0] == '-' && !has_descriptor &&
                                state->driver != DRIVER_OTHER && !word_starts(word, "--batch=");
        state->is_open = is_problem;
    }
    state->in_command |= has_driver && (has_descriptor || !word_starts(words[0], "--"));
    if (has_descriptor && !state->in_command && !starts_as_batch)
        state->garbled[0] = '\0'; /* prose spoils only its own line */
}
