#include "core/layout.h"

#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_BLOCK = 65536 };

static const struct {
    const char *name, *meaning;
} OTHER_NAMES[] = {
    {"nchw44", "nchw4c"}, {"nchw88", "nchw8c"}, {"nhwcd4", "nhcw4c"}, {"ncl", "ncw"},
    {"nlc", "nwc"},       {"oil", "oiw"},       {"oli", "owi"},
};

static bool has_letter(const struct layout *layout, char letter)
{
    return memchr(layout->letter, letter, (size_t)layout->rank) != NULL;
}

static void spell_name(struct layout *layout)
{
    size_t length = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->block[axis])
            length += (size_t)snprintf(layout->name + length, sizeof layout->name - length,
                                       "%" PRId64, layout->block[axis]);
        layout->name[length++] = layout->letter[axis];
    }
    layout->name[length] = '\0';
}

/* Returns NULL, or what is wrong with the text. */
static const char *read_axes(const char *text, enum layout_kind kind, struct layout *layout)
{
    const char *letters = kind == LAYOUT_IMAGE ? "ncdhw" : "goidhw";
    while (*text) {
        const bool is_block = *text >= '0' && *text <= '9';
        int64_t block = 0;
        while (*text >= '0' && *text <= '9' && block <= MAX_BLOCK)
            block = block * 10 + (*text++ - '0');
        if (is_block && (block < 1 || block > MAX_BLOCK))
            return "a block holds 1 to 65536 elements";

        char letter = 'c'; /* what a number at the very end blocks, as in nchw4 */
        if (*text)
            letter = *text++;
        if (!strchr(letters, letter))
            return kind == LAYOUT_IMAGE ? "its letters must be among n, c, d, h and w"
                                        : "its letters must be among g, o, i, d, h and w";
        if (is_block != has_letter(layout, letter))
            return is_block ? "a block must follow the axis that it divides" : "an axis repeats";
        if (!is_block && layout->rank > 0 && layout->block[layout->rank - 1])
            return "blocks come after all the axes";
        if (layout->rank == REFOPS_MAX_RANK)
            return "it has more than 12 axes and blocks";
        layout->letter[layout->rank] = letter;
        layout->block[layout->rank++] = block;
    }
    return NULL;
}

static const char *find_missing_axis(enum layout_kind kind, const struct layout *layout)
{
    if (kind == LAYOUT_IMAGE && !(has_letter(layout, 'n') && has_letter(layout, 'c')))
        return "it needs both n and c";
    if (kind == LAYOUT_FILTER && !(has_letter(layout, 'o') && has_letter(layout, 'i')))
        return "it needs both o and i";
    if (!has_letter(layout, 'w') || (has_letter(layout, 'd') && !has_letter(layout, 'h')))
        return "its spatial axes must be w; h and w; or d, h and w";
    return NULL;
}

refops_status layout_parse(const char *text, enum layout_kind kind, const char *key,
                           struct layout *layout, refops_error *error)
{
    char lower[LAYOUT_NAME_SIZE - 2] = ""; /* the full name may gain a g and a c */
    const bool fits = (size_t)snprintf(lower, sizeof lower, "%s", text) < sizeof lower;
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
    const char *spelling = lower;
    for (size_t i = 0; i < COUNT_OF(OTHER_NAMES); i++)
        if (strcmp(lower, OTHER_NAMES[i].name) == 0)
            spelling = OTHER_NAMES[i].meaning;

    *layout = (struct layout){0};
    const char *fault = fits ? read_axes(spelling, kind, layout) : "it is too long";
    if (!fault)
        fault = find_missing_axis(kind, layout);
    if (fault)
        return bad_input(error, "%s: '%s' is no layout: %s. Examples: %s", key, lower, fault,
                         kind == LAYOUT_IMAGE ? "nchw, nhwc, ncdhw, nchw4c"
                                              : "oihw, ohwi, hwio, oihw4i4o");
    layout->spatial_rank = 1 + has_letter(layout, 'h') + has_letter(layout, 'd');
    spell_name(layout);
    return REFOPS_OK;
}

static struct layout known_layout(const char *name, enum layout_kind kind)
{
    struct layout layout;
    layout_parse(name, kind, "", &layout, NULL);
    return layout;
}

struct layout layout_default_image(int spatial_rank)
{
    static const char *const NAMES[] = {"ncw", "nchw", "ncdhw"};
    return known_layout(NAMES[spatial_rank - 1], LAYOUT_IMAGE);
}

struct layout layout_default_filter(const struct layout *image, bool transposed)
{
    static const char *const NAMES[2][2][3] = {
        {{"oiw", "oihw", "oidhw"}, {"owi", "ohwi", "odhwi"}},
        {{"iow", "iohw", "iodhw"}, {"iwo", "ihwo", "idhwo"}}};
    const int last = image->rank - 1;
    const bool channels_last = image->letter[last] == 'c' && !image->block[last];
    return known_layout(NAMES[transposed][channels_last][image->spatial_rank - 1], LAYOUT_FILTER);
}

char layout_spelling(const struct layout *layout, char letter)
{
    if (!layout->transposed)
        return letter;
    return (char)(letter == 'o' ? 'i' : letter == 'i' ? 'o' : letter);
}

struct layout layout_transposed(struct layout layout)
{
    layout.transposed = true;
    for (int axis = 0; axis < layout.rank; axis++)
        layout.letter[axis] = layout_spelling(&layout, layout.letter[axis]);
    return layout;
}

bool layout_has_groups(const struct layout *layout)
{
    return has_letter(layout, 'g');
}

bool layout_add_groups(struct layout *layout)
{
    char name[LAYOUT_NAME_SIZE + 1];
    snprintf(name, sizeof name, "g%s", layout->name);
    struct layout grouped;
    if (layout_parse(name, LAYOUT_FILTER, "", &grouped, NULL) != REFOPS_OK)
        return false;
    *layout = grouped;
    return true;
}

int layout_logical_axis(char letter)
{
    switch (letter) {
    case 'c':
    case 'i': return AXIS_C;
    case 'd': return AXIS_D;
    case 'h': return AXIS_H;
    case 'w': return AXIS_W;
    default: return AXIS_N;
    }
}

enum channel_letter channel_letter_of(char letter)
{
    switch (letter) {
    case 'g': return LETTER_G;
    case 'o': return LETTER_O;
    case 'c':
    case 'i': return LETTER_C;
    default: return CHANNEL_LETTERS;
    }
}

int64_t layout_block_size(const struct layout *layout, char letter)
{
    int64_t size = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->letter[axis] == letter && layout->block[axis])
            size = saturating_mul(size, layout->block[axis]);
    return size;
}

int64_t layout_letter_size(const struct layout *layout, char letter, const struct shape *logical,
                           int64_t groups)
{
    const int64_t size = letter == 'g' ? groups : logical->size[layout_logical_axis(letter)];
    return letter == 'o' && layout_has_groups(layout) ? size / groups : size;
}

bool layout_pads(const struct layout *layout, const struct shape *logical, int64_t groups)
{
    for (const char *letter = layout->letter; letter < layout->letter + layout->rank; letter++) {
        const int64_t size = layout_letter_size(layout, *letter, logical, groups);
        if (channel_letter_of(*letter) != CHANNEL_LETTERS &&
            size % layout_block_size(layout, *letter) != 0)
            return true;
    }
    return false;
}

refops_status layout_stored_shape(const struct layout *layout, const struct shape *logical,
                                  int64_t groups, const char *key, struct shape *stored,
                                  refops_error *error)
{
    *stored = (struct shape){.rank = layout->rank};
    for (int axis = 0; axis < layout->rank; axis++) {
        const char letter = layout->letter[axis];
        const int64_t size = layout_letter_size(layout, letter, logical, groups);
        const int64_t block = layout_block_size(layout, letter);
        if (size % block != 0 && channel_letter_of(letter) == CHANNEL_LETTERS)
            return bad_input(error,
                             "%s: %s needs %c to be a multiple of %" PRId64 ", but it is %" PRId64
                             "; choose a layout without that block",
                             key, layout->name, letter, block, size);
        stored->size[axis] = layout->block[axis] ? layout->block[axis] : ceil_div(size, block);
    }
    return REFOPS_OK;
}
