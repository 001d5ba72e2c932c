/* The keys of an `accepts` pattern: how to read one from a sketch, and to change it. A trait is a
 * case key (an enum key), or one of those below, which are worked out from a case. */
#ifndef REFOPS_ACCEPTS_TRAIT_H
#define REFOPS_ACCEPTS_TRAIT_H

#include "generate/random_case.h"

enum {
    TRAIT_RANK = OTHER_KEYS + 1,
    TRAIT_SCALED,
    TRAIT_BROADCAST,
    TRAIT_KERNEL,
    TRAIT_DEPTHWISE,
    TRAIT_GROUP_CHANNELS,
    TRAIT_GROUP_OUT_CHANNELS,
    TRAIT_CHANNELS,
    TRAIT_OUT_CHANNELS,
    TRAIT_BATCH,
    TRAIT_SIZE,
    TRAIT_OUT_SIZE,
    TRAIT_CLAMP,
    TRAIT_PADDED_BLOCKS,
    TRAIT_MIXED,
    TRAIT_LIMIT
};

struct trait {
    const char *name;
    enum value_kind kind;
    unsigned needs;     /* as in a key's row */
    const char *preset; /* of a feature: what a pattern that does not name it takes */
    int64_t least, most;
};

struct trait trait_of(unsigned id);

static inline bool is_pad(unsigned id)
{
    return id == KEY_PAD || id == KEY_POOL_PAD;
}

static inline bool is_pad_end(unsigned id)
{
    return id == KEY_PAD_END || id == KEY_POOL_PAD_END;
}

/* All of them, in the order that fitting changes them: each may undo only those after it. */
struct key_list traits_in_order(void);

/* Whether it means anything for this case: a float has no zero point, an average no index. */
bool trait_applies(unsigned id, const struct sketch *sketch);

/* The window that a per-axis trait belongs to. */
struct sketch_window *trait_window(unsigned id, const struct sketch *sketch);

/* Not for layouts. `slot` matters only to a per-axis trait. */
double trait_get(unsigned id, const struct sketch *sketch, int slot);

/* It changes whatever else must change with it, but does not repair the sketch. */
void trait_set(unsigned id, struct sketch *sketch, int slot, double real, struct rng *rng);

#endif
