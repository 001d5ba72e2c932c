/* Parsed `accepts` patterns: what matching and fitting share. */
#ifndef REFOPS_ACCEPTS_PATTERN_H
#define REFOPS_ACCEPTS_PATTERN_H

#include "accepts/accepts.h"
#include "accepts/trait.h"

/* The multiples of `multiple` from least to most. */
struct span {
    int64_t least, most, multiple;
};

enum choice_kind {
    CHOICE_NUMBERS,
    CHOICE_DEFAULT, /* what a case has if it leaves the key out */
    CHOICE_LAYOUT,
    CHOICE_CHANNELS_FIRST,
    CHOICE_CHANNELS_LAST,
    CHOICE_SAME,
    CHOICE_SAME_LOWER,
    CHOICE_LIKE_WINDOW, /* stride=window */
    CHOICE_LIKE_PAD     /* pad_end=pad */
};

struct choice {
    enum choice_kind kind;
    int count; /* of spans: 1 stands for every axis. Of a layout: its spatial rank */
    struct span spans[SLOT_COUNT];
    char layout[LAYOUT_NAME_SIZE];
};

enum { CONDITION_TEXT_SIZE = 160 };

/* `key={a,b}`. It holds if any choice does. */
struct condition {
    enum trait_id trait;
    bool implied;    /* the pattern does not name the key */
    bool both_sides; /* of `pad`: pad_end must equal it */
    int count;
    struct choice *choices;
    char text[CONDITION_TEXT_SIZE]; /* its values, for messages */
};

/* The backend and the algorithm may each name a key. */
struct pattern {
    refops_op op;
    int count;
    struct condition *conditions; /* in the order of their traits */
};

/* A key of `allow`. */
struct allowance {
    size_t field; /* in a sketch */
    int64_t value;
    enum key key;
    bool given;
    char text[24]; /* the value's word */
};

enum { ALLOWANCE_COUNT = 10 };

struct accepts {
    size_t count;
    struct pattern *patterns;
    struct allowance allowances[ALLOWANCE_COUNT];
    char allow[256], unnamed[256];
};

/* condition_parse.c. `values` is what follows the `=`, and is overwritten. A condition with no
 * choices is `*`. The caller frees `choices`, also after a failure. */
refops_status condition_parse(struct condition *condition, enum trait_id trait, char *values,
                              refops_error *error);

/* condition.c */
bool condition_holds(const struct condition *condition, const struct sketch *sketch);

/* Changes the sketch as little as it can to meet one of the choices. */
void condition_impose(const struct condition *condition, struct sketch *sketch, struct rng *rng);

/* NULL if all hold. */
const struct condition *pattern_first_broken(const struct pattern *pattern,
                                             const struct sketch *sketch);

bool accepts_sketch(const struct accepts *accepts, const struct sketch *sketch);

#endif
