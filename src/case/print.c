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
        if (value_given(spec, key + 1)) /* its pad_end */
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

static void print_pair(FILE *stream, const char *name, const char *value, enum case_style style)
{
    if (!token_needs_quotes(value)) {
        fprintf(stream, " %s=%s", name, value);
        return;
    }
    const char *shell_quote = style == CASE_SHELL ? "'" : "";
    fprintf(stream, " %s=%s", name, shell_quote);
    token_write_quoted(stream, value, style == CASE_SHELL ? "'\\''" : "'");
    fputs(shell_quote, stream);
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
        fprintf(stream, " format=%d", CASE_FORMAT);
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (key == KEY_FORMAT || !value_given(spec, key))
            continue;
        const struct case_value value = value_text(spec, key);
        if (style == CASE_FULL || !repeats_default(spec, key, value.text))
            print_pair(stream, KEYS[key].name, value.text, style);
    }
    if (fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}
