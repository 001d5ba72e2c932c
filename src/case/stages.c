#include "case/stages.h"

#include "case/values.h"
#include "case/words.h"
#include "core/error.h"
#include "core/integer.h"

#include <math.h>
#include <string.h>

/* Other tools' words. The nearest of ours in spelling is often another function. */
static const char *likely_stage(const char *word, const char *const *words)
{
    static const char *const FOREIGN[][2] = {
        {"swish", "silu"},
        {"hardswish", "hswish"},
        {"relu6", "clamp clamp_min=0 clamp_max=6"},
        {"hardtanh", "clamp clamp_min=-1 clamp_max=1"},
        {"clip", "clamp"},
        {"maxpool", "pool mode=max"},
        {"max_pool", "pool mode=max"},
        {"avgpool", "pool mode=avg"},
        {"avg_pool", "pool mode=avg"},
        {"sum", "reduce fn=sum, or add"},
        {"mean", "reduce fn=mean"},
    };
    for (size_t i = 0; i < COUNT_OF(FOREIGN); i++)
        if (word_equals(word, FOREIGN[i][0]))
            return FOREIGN[i][1];
    return word_nearest(word, words);
}

refops_status stage_start(struct case_spec *stage, const char *word, refops_error *error)
{
    memset(stage, 0, sizeof *stage);
    const char *words[FUNCTION_COUNT + OP_COUNT + 1] = {0};
    int count = 0;
    for (int fn = 0; fn < FUNCTION_COUNT; fn++)
        words[count++] = FUNCTIONS[fn].name;
    for (refops_op op = 0; (int)op < OP_COUNT; op++)
        if (op_is_stage(op) && op != REFOPS_ELEMWISE)
            words[count++] = OPS[op].name;

    const int found = word_find(word, words);
    if (found >= FUNCTION_COUNT) {
        while (!word_equals(word, OPS[stage->op].name))
            stage->op++;
        return REFOPS_OK;
    }
    if (found >= 0) {
        stage->op = REFOPS_ELEMWISE;
        value_set_number(stage, KEY_FN, found);
        return REFOPS_OK;
    }
    const char *nearest = likely_stage(word, words);
    if (nearest)
        return bad_input(error, "then: '%.80s' is no stage; did you mean %s?", word, nearest);
    char list[512];
    words_join(list, sizeof list, words);
    return bad_input(error, "then: '%.80s' is no stage; after `then` comes %s", word, list);
}

const char *stage_word(const struct case_spec *stage)
{
    return stage->op == REFOPS_ELEMWISE ? fn_name((int)value_number(stage, KEY_FN))
                                        : OPS[stage->op].name;
}

bool key_is_chain_wide(enum key key)
{
    const bool is_parameter = KEYS[key].fields[0].part && KEYS[key].fields[0].part != PART_OPTIONS;
    return !is_parameter && key != KEY_B && key != KEY_B_DTYPE && key != KEY_CLAMP_MIN &&
           key != KEY_CLAMP_MAX;
}

bool stage_takes(refops_op op, enum key key)
{
    switch (key) {
    case KEY_DST_SCALE:
    case KEY_DST_ZERO:
    case KEY_REQUANT:
    case KEY_CLAMP_MIN:
    case KEY_CLAMP_MAX: return op == REFOPS_ELEMWISE && key_applies(key, op);
    case KEY_FN: /* the word has said it */
    case KEY_INDEX:
    case KEY_SRC_SCALE:
    case KEY_SRC_ZERO: return false;
    default: return !key_is_chain_wide(key) && key_applies(key, op);
    }
}

refops_status stage_parse_value(struct case_spec *stage, enum key key, const char *text,
                                const char *folder, refops_error *error)
{
    double number;
    if (key != KEY_B || !read_real(text, &number))
        return value_parse(stage, key, text, folder, error);
    if (isfinite(number) && !isfinite((float)number))
        return bad_input(error, "b: %.200s is past the range of f32", text);
    stage->sources[KEY_B] = (struct source){.kind = SOURCE_NUMBER, .number = (float)number};
    return REFOPS_OK;
}

void case_get_stage(const struct case_spec *spec, int index, struct case_spec *stage)
{
    const struct stage_spec *packed = &spec->stages[index];
    memset(stage, 0, sizeof *stage);
    stage->op = packed->op;
    stage->sources[KEY_B] = packed->b;
    for (int i = 0; i < packed->count; i++)
        stage->settings[packed->keys[i]] = packed->settings[i];
}

void case_set_stage(struct case_spec *spec, int index, const struct case_spec *stage)
{
    struct stage_spec *packed = &spec->stages[index];
    memset(packed, 0, sizeof *packed);
    packed->op = stage->op;
    packed->b = stage->sources[KEY_B];
    struct shape *shape = &packed->b.shape;
    if (packed->b.kind == SOURCE_SHAPE && shape->rank == 1) /* or it would print as a number */
        *shape = (struct shape){2, {1, shape->size[0]}};
    for (enum key key = 0; key < KEY_COUNT && packed->count < MOST_STAGE_KEYS; key++)
        if (stage->settings[key].given && (key == KEY_FN || stage_takes(stage->op, key))) {
            packed->keys[packed->count] = key;
            packed->settings[packed->count++] = stage->settings[key];
        }
    spec->stage_count += index == spec->stage_count;
}

void case_drop_stage(struct case_spec *spec, int index)
{
    spec->stage_count--;
    memmove(&spec->stages[index], &spec->stages[index + 1],
            (size_t)(spec->stage_count - index) * sizeof *spec->stages);
    memset(&spec->stages[spec->stage_count], 0, sizeof *spec->stages);
}

struct source *case_source(const struct case_spec *spec, enum role role)
{
    const int stage = role_stage(role);
    if (stage >= 0)
        return stage < spec->stage_count ? (struct source *)&spec->stages[stage].b : NULL;
    if (role == ROLE_INDEX && value_given(spec, KEY_SAVED_INDEX))
        return (struct source *)&spec->sources[KEY_SAVED_INDEX];
    return (int)role < TENSOR_KEY_COUNT ? (struct source *)&spec->sources[role] : NULL;
}
