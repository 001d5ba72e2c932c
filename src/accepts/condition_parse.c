#include "accepts/pattern.h"

#include "case/values.h"
#include "core/error.h"
#include "support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHOICES = 256 };

static struct choice exactly(int64_t value)
{
    return (struct choice){.count = 1, .ranges = {{value, value, 1}}};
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

/* `3`, `1..4`, `2..`, `..7`, `%8`, `8..64%8` or `*`, within `whole`. One without a start has
 * `least`. */
static bool read_range(const char **text, struct value_range whole, int64_t least,
                       struct value_range *range)
{
    const char *start = *text;
    *range = (struct value_range){least, whole.most, 1};
    if (**text == '*') {
        ++*text;
        return true;
    }
    if (read_number(text, &range->least))
        range->most = range->least;
    if (strncmp(*text, "..", 2) == 0) {
        *text += 2;
        range->most = whole.most;
        read_number(text, &range->most);
    }
    if (**text == '%') {
        ++*text;
        if (!read_number(text, &range->multiple) || range->multiple < 1)
            return false;
    }
    range->least = ceil_div(range->least, range->multiple) * range->multiple;
    return *text > start && whole.least <= range->least && range->least <= range->most &&
           range->most <= whole.most;
}

static refops_status read_numbers(unsigned id, const char *word, struct choice *choice,
                                  refops_error *error)
{
    const struct trait trait = trait_of(id);
    const struct value_range whole = {trait.least, trait.most, 1};
    const int most = trait.kind == VALUE_AXES ? SLOT_COUNT : 1;
    /* Negative padding reaches only those who write a negative number. */
    const int64_t least = is_pad_end(id) ? 0 : trait.least;
    const char *text = word;
    while (choice->count < most &&
           read_range(&text, whole, least, &choice->ranges[choice->count])) {
        choice->count++;
        if (*text == '\0')
            return REFOPS_OK;
        if (*text++ != 'x')
            break;
    }
    const char *examples = "4, 1..4, 2.., %8";
    if (trait.kind == VALUE_FLAG)
        examples = "0, 1";
    else if (id == TRAIT_RANK)
        examples = "1, 2, 3";
    else if (trait.kind == VALUE_AXES)
        examples = "3, 1x3, 1..4, 2..x1";
    return bad_input(error, "it cannot be '%s'; write values such as %s or *", word, examples);
}

static refops_status read_word(struct names words, const char *word, struct choice *choice,
                               refops_error *error)
{
    char known[400] = "";
    for (int value = 0; value < MAX_NAMES; value++) {
        const char *name = name_of(words, value);
        if (!name)
            continue;
        if (strcmp(word, name) == 0) {
            *choice = exactly(value);
            return REFOPS_OK;
        }
        text_append(known, sizeof known, "%s, ", name);
    }
    return bad_input(error, "it cannot be '%s'; write %sor *", word, known);
}

static refops_status read_as_in_a_case(enum key key, const char *word, struct choice *choice,
                                       refops_error *error)
{
    struct case_spec spec = {0};
    const refops_status status = value_parse(&spec, key, word, NULL, error);
    *choice = exactly(value_number(&spec, key));
    if (key_is_real(key))
        *choice = (struct choice){.kind = CHOICE_REAL, .real = value_real(&spec, key)};
    return status;
}

static refops_status read_layout(unsigned id, const char *word, struct choice *choice,
                                 refops_error *error)
{
    struct layout layout;
    const refops_status status = key_parse_layout(id, word, &layout, error);
    if (status == REFOPS_OK) {
        *choice = (struct choice){.kind = CHOICE_LAYOUT, .count = layout.spatial_rank};
        memcpy(choice->layout, layout.name, LAYOUT_NAME_SIZE);
    }
    return status;
}

/* CHOICE_NUMBERS if the word has no meaning of its own for the trait. */
static enum choice_kind special_kind(unsigned id, refops_op op, const char *word)
{
    const struct trait trait = trait_of(id);
    const bool is_image_layout = id == KEY_LAYOUT || id == KEY_DST_LAYOUT;
    const struct {
        const char *word;
        enum choice_kind kind;
        bool fits;
    } specials[] = {
        {"default", CHOICE_DEFAULT, trait.preset && strcmp(trait.preset, "default") == 0},
        {"channels_first", CHOICE_CHANNELS_FIRST, is_image_layout},
        {"channels_last", CHOICE_CHANNELS_LAST, is_image_layout},
        {"same", CHOICE_SAME, is_pad(id)},
        {"same_lower", CHOICE_SAME_LOWER, is_pad(id)},
        {"window", CHOICE_LIKE_WINDOW, id == KEY_STRIDE || id == KEY_POOL_STRIDE},
        {"kernel", CHOICE_LIKE_WINDOW, id == KEY_STRIDE && OPS[op].convolves},
        {"pad", CHOICE_LIKE_PAD, is_pad_end(id)},
        {"scalar", CHOICE_SCALAR, id == KEY_B},
        {"channel", CHOICE_CHANNEL, id == KEY_B},
        {"full", CHOICE_FULL, id == KEY_B},
    };
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (specials[i].fits && strcmp(word, specials[i].word) == 0)
            return specials[i].kind;
    return CHOICE_NUMBERS;
}

static refops_status read_choice(unsigned id, refops_op op, const char *word, struct choice *choice,
                                 refops_error *error)
{
    const struct trait trait = trait_of(id);
    *choice = (struct choice){.kind = special_kind(id, op, word)};
    if (choice->kind != CHOICE_NUMBERS)
        return REFOPS_OK;
    if (id == KEY_B)
        return bad_input(error, "b: it cannot be '%s'; write scalar, channel, full or *", word);
    if (trait.kind == VALUE_LAYOUT)
        return read_layout(id, word, choice, error);
    if (id < MAX_KEYS &&
        (trait.kind == VALUE_DTYPE || trait.kind == VALUE_AXIS_SET || key_is_real(id)))
        return read_as_in_a_case(id, word, choice, error);
    const refops_status status = trait.kind == VALUE_WORD
                                     ? read_word(KEYS[id].words, word, choice, error)
                                     : read_numbers(id, word, choice, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", trait.name);
    return status;
}

refops_status condition_parse(struct condition *condition, unsigned trait, refops_op op,
                              char *values, refops_error *error)
{
    *condition = (struct condition){.trait = trait};
    snprintf(condition->text, sizeof condition->text, "%s", values);
    if (strcmp(values, "*") == 0) {
        if (trait_of(trait).kind == VALUE_WORD && format_of_key(trait) == UNLISTED_FORMAT)
            return bad_input(error, "%s: no format lists its words yet, so name them: %s",
                             KEYS[trait].name, key_values(trait).text);
        return REFOPS_OK;
    }
    const size_t length = strlen(values);
    if (length >= 2 && values[0] == '{' && values[length - 1] == '}') {
        values[length - 1] = '\0';
        values++;
    }
    size_t room = 1;
    for (const char *c = values; *c; c++)
        room += *c == ',';
    if (room > MAX_CHOICES)
        return bad_input(error, "%s: more than %d values; use a range", trait_of(trait).name,
                         MAX_CHOICES);
    condition->choices = calloc(room, sizeof *condition->choices);
    if (!condition->choices)
        return no_memory(error, "a pattern");
    refops_status status = REFOPS_OK;
    while (status == REFOPS_OK && (size_t)condition->count < room) {
        const size_t end = strcspn(values, ",");
        values[end] = '\0';
        status = read_choice(trait, op, values, &condition->choices[condition->count++], error);
        values += end + 1;
    }
    return status;
}
