/* Parsed `accepts` patterns: what matching and fitting share. */
#ifndef REFOPS_ACCEPTS_PATTERN_H
#define REFOPS_ACCEPTS_PATTERN_H

#include "accepts/accepts.h"
#include "accepts/trait.h"
#include "case/format.h"

/* The multiples of `multiple` from least to most. */
struct value_range {
    int64_t least, most, multiple;
};

enum choice_kind {
    CHOICE_NUMBERS,
    CHOICE_REAL,
    CHOICE_DEFAULT, /* what a case has if it leaves the key out */
    CHOICE_LAYOUT,
    CHOICE_CHANNELS_FIRST,
    CHOICE_CHANNELS_LAST,
    CHOICE_SAME,
    CHOICE_SAME_LOWER,
    CHOICE_LIKE_WINDOW, /* stride=window */
    CHOICE_LIKE_PAD,    /* pad_end=pad */
    CHOICE_SCALAR,      /* the forms of a stage's b */
    CHOICE_CHANNEL,
    CHOICE_FULL
};

struct choice {
    enum choice_kind kind;
    int count; /* of ranges: 1 stands for every axis. Of a layout: its spatial rank */
    struct value_range ranges[SLOT_COUNT];
    double real;
    char layout[LAYOUT_NAME_SIZE];
};

/* The logical axes, as bits, along which a b of that form varies. */
static inline unsigned form_axes(const struct choice *form)
{
    return form->kind == CHOICE_FULL ? ~0U : form->kind == CHOICE_CHANNEL ? 1U << AXIS_C : 0;
}

enum { CONDITION_TEXT_SIZE = 160 };

/* `key={a,b}`. It holds if any choice does. */
struct condition {
    unsigned trait;
    int place;       /* in traits_in_order */
    bool implied;    /* the pattern does not name the key */
    bool both_sides; /* of `pad`: pad_end must equal it */
    bool only_mixes; /* of an implied `scaled`: no case of integers alone has scales */
    bool makes_room; /* for the stages' windows: it guides fitting, and turns no case away */
    int count;
    struct choice *choices;
    char text[CONDITION_TEXT_SIZE]; /* its values, for messages */
};

/* The stages that may stand at one place of a chain, as bits: a function's enumerator, or
 * FUNCTION_COUNT plus an operator's. */
typedef uint64_t stage_set;
_Static_assert(FUNCTION_COUNT + OP_COUNT <= 64, "a stage_set has too few bits");

static inline stage_set stage_bit(refops_op op, refops_fn fn)
{
    return (stage_set)1 << (op == REFOPS_ELEMWISE ? (int)fn : FUNCTION_COUNT + (int)op);
}

/* The backend and the algorithm may each name a key. */
struct pattern {
    refops_op op;
    int format; /* it takes nothing later unless it names it */
    int count;
    struct condition *conditions; /* in the order of their traits */
    int stage_count;              /* it takes chains of just this length */
    stage_set stages[REFOPS_MAX_STAGES];
    struct pattern *stage_keys; /* for each stage, a pattern that has only conditions */
};

struct accepts {
    int least_format; /* of its patterns */
    size_t count, addition_count;
    struct pattern *patterns;
    struct addition *additions; /* what it asks for beyond format 1 */
    struct key_list allow_keys; /* those that `allow` sets */
    struct case_spec allowed;   /* and their values */
    char allow[256], unnamed[256];
};

/* condition_parse.c. `values` is what follows the `=`, and is overwritten. A condition with no
 * choices is `*`. The caller frees `choices`, also after a failure. */
refops_status condition_parse(struct condition *condition, unsigned trait, refops_op op,
                              char *values, refops_error *error);

/* condition.c */
bool condition_holds(const struct condition *condition, const struct sketch *sketch);

/* The first choice that holds; NULL if none does. */
const struct choice *condition_choice(const struct condition *condition,
                                      const struct sketch *sketch);

/* NULL if the pattern has no condition on the trait. */
const struct condition *pattern_condition(const struct pattern *pattern, unsigned trait);

/* Changes the sketch as little as it can to meet one of the choices. */
void condition_impose(const struct condition *condition, struct sketch *sketch, struct rng *rng);

/* Whether one of the choices is that value, or a range that holds it. */
bool condition_names(const struct condition *condition, double value);

/* NULL if all hold. */
const struct condition *pattern_first_broken(const struct pattern *pattern,
                                             const struct sketch *sketch);

/* stage.c */

/* The keys that may follow a stage, in the order that fitting changes them. */
struct key_list stage_traits(void);

/* The stages that have the key. A condition on it says nothing of the others. */
stage_set stages_with(enum key key);

/* NULL if all hold. */
const struct condition *stage_first_broken(const struct pattern *keys, const struct sketch *stage);

/* Writes the values of `out_size` with which the first operator leaves room for the windows of its
 * stages. False if any will do. */
bool stages_need_room(const struct pattern *pattern, char *values, size_t size);

/* summary.c */

struct key_list keys_of_allow(void);

/* Whether it names a dtype that only a mix of integers and floats has, and takes no such mix. */
bool pattern_lacks_mixed(const struct pattern *pattern);

/* Fills in `additions`, `allow_keys`, `allow` and `unnamed`. */
refops_status accepts_summarise(struct accepts *accepts, refops_error *error);

/* match.c */

/* Whether it names padded_blocks, and takes 1. */
bool pattern_takes_padded_blocks(const struct pattern *pattern);

/* Whether a key of `allow` may be written on the case's line. */
bool takes_allowance(const struct case_spec *spec, enum key key);

/* Whether the value is of the pattern's format, or else is named by it or by `allow`. */
bool pattern_knows(const struct accepts *accepts, const struct pattern *pattern, enum key key,
                   double value);

/* The same for a case with both integers and floats, which `mixed` names. */
bool pattern_knows_mixes(const struct pattern *pattern);

/* A sketch has no stages, so this asks only about the first operator. */
bool accepts_sketch(const struct accepts *accepts, const struct sketch *sketch);

#endif
