#include "accepts/line.h"

#include "case/stages.h"
#include "case/values.h"
#include "case/words.h"
#include "core/error.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

static const char FORMAT_IS[] = "format=";

bool take_word(struct piece *piece, char word[MAX_WORD])
{
    size_t length = 0;
    for (bool in_braces = false; piece->start < piece->end; piece->start++) {
        const char c = *piece->start;
        const bool is_space = isspace((unsigned char)c);
        if (is_space && length > 0 && !in_braces)
            break;
        in_braces = c == '{' || (in_braces && c != '}');
        if (!is_space && length < MAX_WORD - 1)
            word[length++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    word[length] = '\0';
    return length > 0;
}

bool take_line(const char **text, struct piece *line)
{
    while (**text) {
        const char *end = *text + strcspn(*text, "\n;#");
        *line = (struct piece){*text + strspn(*text, " \t\r"), end};
        if (*end == '#')
            end += strcspn(end, "\n");
        *text = end + (*end != '\0');
        if (line->start < line->end)
            return true;
    }
    return false;
}

int find_name(const struct key_list *list, const char *name)
{
    int place = 0;
    while (place < list->count && strcmp(name, trait_of(list->keys[place]).name) != 0)
        place++;
    return place;
}

static refops_status parse_stage_set(char *word, stage_set *set, refops_error *error)
{
    char *rest;
    for (const char *name = strtok_r(word, "{,}", &rest); name;
         name = strtok_r(NULL, "{,}", &rest)) {
        struct case_spec stage;
        if (stage_start(&stage, name, error) != REFOPS_OK)
            return REFOPS_BAD_INPUT;
        *set |= stage_bit(stage.op, (refops_fn)value_number(&stage, KEY_FN));
    }
    return *set ? REFOPS_OK : bad_input(error, "then: a stage or {a,b} must follow");
}

/* Some stage of the set must have the word's key. */
static refops_status check_stage_key(char *word, stage_set set, int stage, refops_error *error)
{
    const struct key_list traits = stage_traits();
    word[strcspn(word, "=")] = '\0';
    const int place = find_name(&traits, word);
    if (place < traits.count && stages_with(traits.keys[place]) & set)
        return REFOPS_OK;
    char known[200] = "";
    for (int i = 0; i < traits.count; i++)
        if (stages_with(traits.keys[i]) & set)
            text_append(known, sizeof known, " %s", trait_of(traits.keys[i]).name);
    return bad_input(error,
                     "stage %d has no key '%.60s'; %s%s, and the first operator's go before the "
                     "first `then`",
                     stage, word, *known ? "its keys are" : "it has none", known);
}

/* Cuts `then A KEY=VALUE then {B,C}` off the end of the conditions. */
static refops_status parse_stages(struct line *line, refops_error *error)
{
    char word[MAX_WORD];
    struct piece rest = line->conditions;
    for (const char *start = rest.start; take_word(&rest, word); start = rest.start) {
        const bool is_then = strcmp(word, "then") == 0;
        const int last = line->stage_count - 1;
        if (!is_then && last >= 0) {
            line->stage_keys[last].end = rest.start;
            if (check_stage_key(word, line->stages[last], last + 1, error))
                return REFOPS_BAD_INPUT;
        }
        if (!is_then)
            continue;
        if (line->stage_count == REFOPS_MAX_STAGES)
            return bad_input(error, "then: a chain has at most %d stages", REFOPS_MAX_STAGES);
        if (line->stage_count == 0)
            line->conditions.end = start;
        take_word(&rest, word);
        line->stage_keys[line->stage_count] = (struct piece){rest.start, rest.start};
        if (parse_stage_set(word, &line->stages[line->stage_count++], error))
            return REFOPS_BAD_INPUT;
    }
    return REFOPS_OK;
}

bool share_stages(struct line *outer, const struct line *inner)
{
    bool shares =
        !outer->stage_count || !inner->stage_count || outer->stage_count == inner->stage_count;
    for (int i = 0; shares && i < inner->stage_count; i++) {
        outer->stages[i] = inner->stages[i] & (outer->stage_count ? outer->stages[i] : UINT64_MAX);
        shares = outer->stages[i] != 0;
    }
    outer->stage_count = (int)max64(outer->stage_count, inner->stage_count);
    return shares;
}

bool is_scope_word(const char *word)
{
    return strcmp(word, "*") == 0 || word_starts(word, FORMAT_IS);
}

static refops_status parse_scope(struct line *line, refops_error *error)
{
    char word[MAX_WORD];
    if (parse_stages(line, error))
        return REFOPS_BAD_INPUT;
    for (struct piece rest = line->conditions; take_word(&rest, word);) {
        int64_t format;
        line->is_open |= strcmp(word, "*") == 0;
        if (!word_starts(word, FORMAT_IS))
            continue;
        if (!read_integer(word + strlen(FORMAT_IS), &format) || format < 1 ||
            format > LISTED_FORMATS)
            return bad_input(
                error,
                "%.60s: this refops (" REFOPS_VERSION
                ") knows formats up to %d in a pattern; ask for anything later by its name",
                word, LISTED_FORMATS);
        line->format = (int)format;
    }
    return REFOPS_OK;
}

refops_status parse_line(struct line *line, struct piece text, refops_error *error)
{
    char word[MAX_WORD], *rest;
    take_word(&text, word);
    *line = (struct line){.conditions = text, .names_ops = strcmp(word, "*") != 0, .format = 1};
    if (!line->names_ops) {
        line->ops = (1U << OP_COUNT) - 1;
        return parse_scope(line, error);
    }
    for (const char *name = strtok_r(word, "{,}", &rest); name;
         name = strtok_r(NULL, "{,}", &rest)) {
        refops_op op;
        if (case_find_op(name, &op, error) != REFOPS_OK)
            return REFOPS_BAD_INPUT;
        line->ops |= 1U << op;
    }
    if (!line->ops)
        return bad_input(error, "a pattern starts with an operator");
    return parse_scope(line, error);
}
