#include "case/format.h"
#include "case/stages.h"
#include "case/tokens.h"
#include "case/values.h"
#include "case/words.h"
#include "core/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 16 << 20 };

static const char *const EXAMPLE = "conv src=1x3x8x8 filter=4x3x3x3";

refops_status case_find_op(const char *name, refops_op *op, refops_error *error)
{
    const char *names[OP_COUNT + 1] = {0};
    for (int i = 0; i < OP_COUNT; i++)
        names[i] = OPS[i].name;
    const int found = word_find(name, names);
    if (found >= 0) {
        *op = (refops_op)found;
        return REFOPS_OK;
    }
    const char *nearest = word_nearest(name, names);
    if (nearest)
        return bad_input(error, "unknown operator '%.80s'; did you mean %s?", name, nearest);
    char list[160];
    words_join(list, sizeof list, names);
    return bad_input(error, "unknown operator '%.80s'; a case starts with %s", name, list);
}

/* A later format may have operators and keys that this one lacks, so this comes first. */
static refops_status check_format(const char *text, refops_error *error)
{
    struct token token;
    int64_t format;
    while (token_waits(&text) && token_read(&text, &token, NULL) == REFOPS_OK)
        if (key_named(token.name) == KEY_FORMAT && read_integer(token.value, &format) &&
            format > format_newest())
            return bad_input(error,
                             "format=%" PRId64 " is newer than this refops (" REFOPS_VERSION
                             "), which reads format=%d; upgrade it",
                             format, format_newest());
    return REFOPS_OK;
}

/* The operator is the first bare word. *place is where it stands. */
static refops_status find_op(const char *text, refops_op *op, const char **place,
                             refops_error *error)
{
    if (!token_waits(&text))
        return bad_input(error, "the case is empty; one looks like `%s`", EXAMPLE);
    while (token_waits(&text)) {
        struct token token;
        *place = text;
        const refops_status status = token_read(&text, &token, error);
        if (status != REFOPS_OK)
            return status;
        if (!token.has_value)
            return case_find_op(token.name, op, error);
    }
    return bad_input(error, "the operator is missing; a case starts with it, as in `%s`", EXAMPLE);
}

static refops_status stray_word(const char *word, refops_error *error)
{
    refops_op op;
    const enum key key = key_named(word);
    const bool is_op = case_find_op(word, &op, NULL) == REFOPS_OK;
    if (name_find(word, (struct names){.of_row = fn_name}) >= 0)
        return bad_input(error, "'%s' is not key=value; a stage is written `then %s`", word, word);
    if (is_op && op_is_stage(op) && op != REFOPS_ELEMWISE)
        return bad_input(error,
                         "'%s' starts a second case; several cases make a suite (--suite), and a "
                         "stage is written `then %s`",
                         word, word);
    if (is_op)
        return bad_input(error, "'%s' starts a second case; several cases make a suite (--suite)",
                         word);
    if (key < KEY_COUNT)
        return bad_input(error, "%s: '=' and the value are missing; it takes %s", KEYS[key].name,
                         key_values(key).text);
    return bad_input(error, "'%.200s' is not key=value; put double quotes round a path with spaces",
                     word);
}

struct pairs {
    const char *text, *folder;
    const char *op_place; /* the token to pass over; NULL if the text is only pairs */
    bool skip_foreign;
};

static refops_status take_pair(struct case_spec *spec, const struct pairs *pairs,
                               const struct token *token, bool *seen, refops_error *error)
{
    enum key key;
    refops_error cause;
    if (key_find(token->name, spec->op, &key, &cause) != REFOPS_OK) {
        if (key < KEY_COUNT && pairs->skip_foreign)
            return REFOPS_OK;
        return bad_input(error, "%s", cause.message);
    }
    if (seen[key])
        return bad_input(error, "%s is given twice, as %.200s and as %.200s; keep one",
                         KEYS[key].name, value_text(spec, key).text, token->value);
    seen[key] = true;
    return value_parse(spec, key, token->value, pairs->folder, error);
}

static bool is_then(const struct pairs *pairs, const struct token *token)
{
    return pairs->op_place && !token->has_value && word_equals(token->name, "then");
}

/* A stray word comes first: it is often the rest of a value that would itself look wrong. */
static refops_status check_words(const struct pairs *pairs, refops_error *error)
{
    struct token token;
    bool names_stage = false;
    for (const char *text = pairs->text; token_waits(&text);) {
        const bool is_op = text == pairs->op_place;
        const refops_status status = token_read(&text, &token, error);
        if (status != REFOPS_OK)
            return status;
        if (names_stage && token.has_value)
            break;
        if (!token.has_value && !is_op && !names_stage && !is_then(pairs, &token))
            return stray_word(token.name, error);
        names_stage = !names_stage && is_then(pairs, &token);
    }
    return names_stage ? bad_input(error, "then: the stage's name must follow, as in `then relu`")
                       : REFOPS_OK;
}

static refops_status take_stage_pair(struct case_spec *stage, const struct pairs *pairs,
                                     const struct token *token, refops_error *error)
{
    enum key key = key_named_for(token->name, stage->op);
    if (key == KEY_COUNT)
        return key_find(token->name, stage->op, &key, error);
    if (key == KEY_AXES && stage->op != REFOPS_REDUCE)
        return bad_input(error,
                         "axes: only `reduce` takes them, as in `then reduce fn=max axes=1`");
    if (!stage_takes(stage->op, key))
        return bad_input(error,
                         "%s: %s does not take this key as a stage; the first operator's keys go "
                         "before the first `then`",
                         KEYS[key].name, stage_word(stage));
    if (value_given(stage, key))
        return bad_input(error, "%s is given twice, as %.200s and as %.200s; keep one",
                         KEYS[key].name, value_text(stage, key).text, token->value);
    return stage_parse_value(stage, key, token->value, pairs->folder, error);
}

/* Takes what follows a `then`, up to the next one. */
static refops_status take_stage(struct case_spec *spec, const struct pairs *pairs,
                                const char **text, bool *seen, refops_error *error)
{
    if (spec->stage_count == REFOPS_MAX_STAGES)
        return error_set(error, REFOPS_TOO_LARGE, "then: a chain has at most %d stages",
                         REFOPS_MAX_STAGES);
    struct token token;
    struct case_spec stage;
    token_waits(text);
    refops_status status = token_read(text, &token, error);
    if (status == REFOPS_OK)
        status = stage_start(&stage, token.name, error);
    for (const char *next = *text; status == REFOPS_OK && token_waits(&next); *text = next) {
        status = token_read(&next, &token, error);
        if (status != REFOPS_OK || !token.has_value)
            break;
        const enum key key = key_named(token.name);
        if (key < KEY_COUNT && key_is_chain_wide(key))
            status = take_pair(spec, pairs, &token, seen, error);
        else if ((status = take_stage_pair(&stage, pairs, &token, error)) != REFOPS_OK)
            error_prefix(error, "stage %d", spec->stage_count + 1);
    }
    if (status == REFOPS_OK)
        case_set_stage(spec, spec->stage_count, &stage);
    return status;
}

static refops_status take_pairs(struct case_spec *spec, const struct pairs *pairs,
                                refops_error *error)
{
    struct token token;
    bool seen[MAX_KEYS] = {false};
    refops_status status = check_words(pairs, error);
    for (const char *text = pairs->text; status == REFOPS_OK && token_waits(&text);) {
        status = token_read(&text, &token, error);
        if (status == REFOPS_OK && token.has_value)
            status = take_pair(spec, pairs, &token, seen, error);
        else if (status == REFOPS_OK && is_then(pairs, &token))
            status = take_stage(spec, pairs, &text, seen, error);
    }
    return status;
}

static bool starts_as_utf16(const char *text)
{
    return strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0;
}

refops_status case_parse(struct case_spec *spec, const char *text, const char *folder,
                         refops_error *error)
{
    memset(spec, 0, sizeof *spec);
    if (starts_as_utf16(text))
        return bad_input(error, "the case is in UTF-16; give it as UTF-8");
    struct pairs pairs = {.text = text, .folder = folder};
    refops_status status = check_format(text, error);
    if (status == REFOPS_OK)
        status = find_op(text, &spec->op, &pairs.op_place, error);
    return status == REFOPS_OK ? take_pairs(spec, &pairs, error) : status;
}

refops_status case_apply(struct case_spec *spec, const char *text, bool skip_foreign,
                         refops_error *error)
{
    struct case_spec changed = *spec;
    const struct pairs pairs = {.text = text, .skip_foreign = skip_foreign};
    refops_status status = check_format(text, error);
    if (status == REFOPS_OK)
        status = take_pairs(&changed, &pairs, error);
    if (status == REFOPS_OK)
        *spec = changed;
    return status;
}

/* The key whose name is at the start of the text, if '=' follows it; else KEY_COUNT. */
static enum key key_at(const char *text)
{
    enum key key = 0;
    while (key < KEY_COUNT &&
           !(word_starts(text, KEYS[key].name) && text[strlen(KEYS[key].name)] == '='))
        key++;
    return key;
}

/* Whether a command-line word is one key=PATH, from which the shell has taken the quotes. */
static bool is_one_path(const char *word)
{
    static const char SPACES[] = " \t\r\n";
    const enum key key = key_at(word);
    if ((int)key >= SOURCE_KEY_COUNT || !strpbrk(word, "./:") ||
        word[strlen(KEYS[key].name) + 1] == '"')
        return false;
    for (word = strpbrk(word, SPACES); word; word = strpbrk(word + 1, SPACES))
        if (key_at(word + 1) < KEY_COUNT || word_starts(word + 1, "then "))
            return false;
    return true;
}

refops_status case_parse_words(struct case_spec *spec, int count, const char *const *words,
                               refops_error *error)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return no_memory(error, "the case");
    for (int i = 0; i < count; i++) {
        const char *equals = strchr(words[i], '=');
        if (equals && is_one_path(words[i])) {
            fwrite(words[i], 1, (size_t)(equals + 1 - words[i]), stream);
            token_write_quoted(stream, equals + 1, "'");
        } else {
            fputs(words[i], stream);
        }
        fputc('\n', stream);
    }
    if (fclose(stream) != 0) {
        free(text);
        return no_memory(error, "the case");
    }
    const refops_status status = case_parse(spec, text, NULL, error);
    free(text);
    return status;
}

static refops_status check_is_text(const char *path, const char *text, size_t length,
                                   refops_error *error)
{
    if (starts_as_utf16(text) || (length >= 4 && !text[0] != !text[1] && !text[2] != !text[3]))
        return bad_input(error, "%s: the file is in UTF-16; save it as UTF-8", path);
    if (strlen(text) != length)
        return bad_input(error, "%s: this is a binary file, not the text of a case", path);
    if (length > MAX_TEXT_BYTES)
        return error_set(error, REFOPS_TOO_LARGE, "%s: the file is past the limit of %d MiB", path,
                         MAX_TEXT_BYTES >> 20);
    return REFOPS_OK;
}

refops_status case_read_text(const char *path, char **text, refops_error *error)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    *text = NULL;
    FILE *file = fopen(path, "rb");
    if (!file)
        return error_set(error, REFOPS_IO_ERROR, "%s: %s", path, strerror(errno));
    char *bytes = malloc(MAX_TEXT_BYTES + 2); /* only the pages that are read take memory */
    if (!bytes) {
        fclose(file);
        return no_memory(error, path);
    }
    const size_t length = fread(bytes, 1, MAX_TEXT_BYTES + 1, file);
    bytes[length] = '\0';
    refops_status status;
    if (ferror(file))
        status = error_set(error, REFOPS_IO_ERROR, "%s: %s", path, strerror(errno));
    else
        status = check_is_text(path, bytes, length, error);
    fclose(file);
    if (status == REFOPS_OK) {
        *text = strdup(bytes + (word_starts(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
        if (!*text)
            status = no_memory(error, path);
    }
    free(bytes);
    return status;
}

refops_status case_read(struct case_spec *spec, const char *path, refops_error *error)
{
    char *text;
    refops_status status = case_read_text(path, &text, error);
    if (status != REFOPS_OK)
        return status;
    const char *slash = strrchr(path, '/');
    char *folder = strndup(path, slash ? (size_t)(slash + 1 - path) : 0);
    if (folder)
        status = case_parse(spec, text, folder, error);
    else
        status = no_memory(error, "the case");
    if (status != REFOPS_OK)
        error_prefix(error, "%s", path);
    free(folder);
    free(text);
    return status;
}
