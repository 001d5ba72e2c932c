#include "accepts/pattern.h"

#include "core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHOICES = 256 };

static struct choice exactly(int64_t value)
{
    return (struct choice){.count = 1, .spans = {{value, value, 1}}};
}

/* Leaves `value` alone if no number is there. */
static bool read_number(const char **text, int64_t *value)
{
    char *end;
    const int64_t number = strtoll(*text, &end, 10);
    if (end == *text || number < -MAX_WINDOW_NUMBER || number > MAX_WINDOW_NUMBER)
        return false;
    *text = end;
    *value = number;
    return true;
}

/* `3`, `1..4`, `2..`, `..7`, `%8`, `8..64%8` or `*`, within `whole`. */
static bool read_span(const char **text, struct span whole, struct span *span)
{
    const char *start = *text;
    *span = whole;
    if (**text == '*') {
        ++*text;
        return true;
    }
    if (read_number(text, &span->least))
        span->most = span->least;
    if (strncmp(*text, "..", 2) == 0) {
        *text += 2;
        span->most = whole.most;
        read_number(text, &span->most);
    }
    if (**text == '%') {
        ++*text;
        if (!read_number(text, &span->multiple) || span->multiple < 1)
            return false;
    }
    span->least = ceil_div(span->least, span->multiple) * span->multiple;
    return *text > start && whole.least <= span->least && span->least <= span->most &&
           span->most <= whole.most;
}

static struct span whole_span(enum trait_id id)
{
    switch (TRAITS[id].kind) {
    case KIND_FLAG: return (struct span){0, 1, 1};
    case KIND_ZERO_POINT: return (struct span){INT32_MIN, INT32_MAX, 1};
    case KIND_PAD:
    case KIND_PAD_END: return (struct span){0, MAX_ELEMENTS, 1};
    default: return (struct span){1, id == TRAIT_RANK ? SLOT_COUNT : MAX_ELEMENTS, 1};
    }
}

static refops_status read_numbers(enum trait_id id, const char *word, struct choice *choice,
                                  refops_error *error)
{
    const int most = trait_is_per_axis(id) ? SLOT_COUNT : 1;
    const char *text = word;
    while (choice->count < most &&
           read_span(&text, whole_span(id), &choice->spans[choice->count])) {
        choice->count++;
        if (*text == '\0')
            return REFOPS_OK;
        if (*text++ != 'x')
            break;
    }
    const char *examples = "4, 1..4, 2.., %8";
    if (TRAITS[id].kind == KIND_FLAG)
        examples = "0, 1";
    else if (id == TRAIT_RANK)
        examples = "1, 2, 3";
    else if (trait_is_per_axis(id))
        examples = "3, 1x3, 1..4, 2..x1";
    return bad_input(error, "it cannot be '%s'; write values such as %s or *", word, examples);
}

static refops_status read_word(struct names words, const char *word, struct choice *choice,
                               refops_error *error)
{
    char known[200] = "";
    for (int value = 0; value < MAX_NAMES; value++) {
        const char *name = name_of(words, value);
        if (!name)
            continue;
        if (strcmp(word, name) == 0) {
            *choice = exactly(value);
            return REFOPS_OK;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s, ", name);
    }
    return bad_input(error, "it cannot be '%s'; write %sor *", word, known);
}

static refops_status read_dtype(enum trait_id id, const char *word, struct choice *choice,
                                refops_error *error)
{
    struct case_spec spec = {.op = id == TRAIT_INDEX_DTYPE ? REFOPS_POOL : REFOPS_CONV};
    const refops_status status = case_set(&spec, TRAITS[id].name, word, error);
    *choice = exactly(spec.settings[key_named(TRAITS[id].name)].number[0]);
    return status;
}

static refops_status read_layout(enum trait_id id, const char *word, struct choice *choice,
                                 refops_error *error)
{
    struct layout layout;
    const enum layout_kind kind = id == TRAIT_FILTER_LAYOUT ? LAYOUT_FILTER : LAYOUT_IMAGE;
    const refops_status status = layout_parse(word, kind, TRAITS[id].name, &layout, error);
    if (status == REFOPS_OK) {
        *choice = (struct choice){.kind = CHOICE_LAYOUT, .count = layout.spatial_rank};
        memcpy(choice->layout, layout.name, LAYOUT_NAME_SIZE);
    }
    return status;
}

/* CHOICE_NUMBERS if the word has no meaning of its own for the trait. */
static enum choice_kind special_kind(enum trait_id id, const char *word)
{
    const struct trait *trait = &TRAITS[id];
    const bool is_image_layout = id == TRAIT_LAYOUT || id == TRAIT_DST_LAYOUT;
    const struct {
        const char *word;
        enum choice_kind kind;
        bool fits;
    } specials[] = {
        {"default", CHOICE_DEFAULT, trait->preset && strcmp(trait->preset, "default") == 0},
        {"channels_first", CHOICE_CHANNELS_FIRST, is_image_layout},
        {"channels_last", CHOICE_CHANNELS_LAST, is_image_layout},
        {"same", CHOICE_SAME, trait->kind == KIND_PAD},
        {"same_lower", CHOICE_SAME_LOWER, trait->kind == KIND_PAD},
        {"window", CHOICE_LIKE_WINDOW, trait->kind == KIND_STRIDE},
        {"kernel", CHOICE_LIKE_WINDOW, id == TRAIT_CONV_STRIDE},
        {"pad", CHOICE_LIKE_PAD, trait->kind == KIND_PAD_END},
    };
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (specials[i].fits && strcmp(word, specials[i].word) == 0)
            return specials[i].kind;
    return CHOICE_NUMBERS;
}

static refops_status read_choice(enum trait_id id, const char *word, struct choice *choice,
                                 refops_error *error)
{
    const struct trait *trait = &TRAITS[id];
    *choice = (struct choice){.kind = special_kind(id, word)};
    if (choice->kind != CHOICE_NUMBERS)
        return REFOPS_OK;
    if (trait->kind == KIND_DTYPE)
        return read_dtype(id, word, choice, error);
    if (trait->kind == KIND_LAYOUT)
        return read_layout(id, word, choice, error);
    const refops_status status = trait->kind == KIND_WORD
                                     ? read_word(trait->words, word, choice, error)
                                     : read_numbers(id, word, choice, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", trait->name);
    return status;
}

refops_status condition_parse(struct condition *condition, enum trait_id trait, char *values,
                              refops_error *error)
{
    *condition = (struct condition){.trait = trait};
    snprintf(condition->text, sizeof condition->text, "%s", values);
    if (strcmp(values, "*") == 0)
        return REFOPS_OK;
    const size_t length = strlen(values);
    if (length >= 2 && values[0] == '{' && values[length - 1] == '}') {
        values[length - 1] = '\0';
        values++;
    }
    size_t room = 1;
    for (const char *c = values; *c; c++)
        room += *c == ',';
    if (room > MAX_CHOICES)
        return bad_input(error, "%s: more than %d values; use a range", TRAITS[trait].name,
                         MAX_CHOICES);
    condition->choices = calloc(room, sizeof *condition->choices);
    if (!condition->choices)
        return no_memory(error, "a pattern");
    refops_status status = REFOPS_OK;
    while (status == REFOPS_OK && (size_t)condition->count < room) {
        const size_t end = strcspn(values, ",");
        values[end] = '\0';
        status = read_choice(trait, values, &condition->choices[condition->count++], error);
        values += end + 1;
    }
    return status;
}
