#include "case/format.h"
#include "case/stages.h"
#include "case/tokens.h"
#include "case/values.h"

#include <stdlib.h>
#include <string.h>

static bool repeats_default(const struct case_spec *spec, enum key key, const char *value)
{
    switch (key) {
    case KEY_MODE:
    case KEY_POOL_MODE: return false; /* a reader should not have to know these */
    case KEY_STRIDE: return OPS[spec->op].convolves && strcmp(value, "1") == 0;
    case KEY_PAD:
    case KEY_POOL_PAD:
        if (value_given(spec, key == KEY_PAD ? KEY_PAD_END : KEY_POOL_PAD_END))
            return false;
        break;
    case KEY_REQUANT:
        if (value_given(spec, KEY_MULTIPLIER)) /* which changes the default */
            return false;
        break;
    case KEY_SRC_ZERO:
    case KEY_DST_ZERO:
        if (!OPS[spec->op].convolves) /* in pooling each defaults to the other */
            return value_number(spec, KEY_SRC_ZERO) == 0 && value_number(spec, KEY_DST_ZERO) == 0;
        break;
    default: break;
    }
    return KEYS[key].preset && strcmp(value, KEYS[key].preset) == 0;
}

static void print_key(FILE *stream, const struct case_spec *spec, enum key key,
                      enum case_style style)
{
    if (key == KEY_FORMAT || !value_given(spec, key))
        return;
    const struct case_value text = value_text(spec, key);
    const char *name = KEYS[key].name, *value = text.text;
    if ((style == CASE_SHORT || style == CASE_SHELL) && repeats_default(spec, key, value))
        return;
    if (KEYS[key].kind == VALUE_AXIS_SET || !token_needs_quotes(value)) {
        fprintf(stream, " %s=%s", name, value);
        return;
    }
    const char *shell_quote = style == CASE_SHELL ? "'" : "";
    fprintf(stream, " %s=%s", name, shell_quote);
    token_write_quoted(stream, value, style == CASE_SHELL ? "'\\''" : "'");
    fputs(shell_quote, stream);
}

/* A built-in case's text seeds its fitting, so the order of its keys cannot change. */
static enum key follower_in_suite(enum key key)
{
    switch (key) {
    case KEY_SRC_SCALE: return KEY_FILTER_SCALE;
    case KEY_SRC_ZERO: return KEY_FILTER_ZERO;
    case KEY_DST_ZERO: return KEY_PER_CHANNEL;
    default: return KEY_COUNT;
    }
}

static void print_stage(FILE *stream, const struct case_spec *spec, int index,
                        enum case_style style)
{
    struct case_spec stage;
    case_get_stage(spec, index, &stage);
    fprintf(stream, " then %s", stage_word(&stage));
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (stage_takes(stage.op, key))
            print_key(stream, &stage, key, style);
}

char *case_text(const struct case_spec *spec, enum case_style style)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    fputs(OPS[spec->op].name, stream);
    if (style == CASE_FULL)
        fprintf(stream, " format=%d", case_format(spec));
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const bool follows =
            key == KEY_FILTER_SCALE || key == KEY_FILTER_ZERO || key == KEY_PER_CHANNEL;
        if (style != CASE_SUITE || !follows)
            print_key(stream, spec, key, style);
        if (style == CASE_SUITE && follower_in_suite(key) != KEY_COUNT)
            print_key(stream, spec, follower_in_suite(key), style);
    }
    for (int i = 0; i < spec->stage_count; i++)
        print_stage(stream, spec, i, style);
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}
