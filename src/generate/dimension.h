/* The numbers of a case that can grow: its sizes, and those of its windows. */
#ifndef REFOPS_GENERATE_DIMENSION_H
#define REFOPS_GENERATE_DIMENSION_H

#include "generate/sketch.h"

enum quantity {
    Q_BATCH,
    Q_GROUPS,
    Q_CHANNELS,     /* per group */
    Q_OUT_CHANNELS, /* per group; of a depthwise convolution, its multiplier */
    Q_SIZE,         /* of the forward output */
    Q_KERNEL,
    Q_WINDOW,
    Q_STRIDE, /* this and the next three are the convolution's, if there is one */
    Q_DILATION,
    Q_PAD,
    Q_PAD_END,
    QUANTITY_COUNT
};

struct quantity_row {
    const char *name; /* as `accepts` spells it */
    unsigned needs;   /* as in a key's row */
    bool per_axis;
};

extern const struct quantity_row QUANTITIES[QUANTITY_COUNT];

enum { LAST_SLOT = SLOT_COUNT - 1, EVERY_SLOT = SLOT_COUNT };

/* One quantity on one axis, or on all at once. One that has no axes is at LAST_SLOT. */
struct dimension {
    enum quantity quantity;
    int slot;
};

static inline bool dimension_is_on(struct dimension dimension, int slot)
{
    return QUANTITIES[dimension.quantity].per_axis &&
           (dimension.slot == slot || dimension.slot == EVERY_SLOT);
}

/* The window that stride, dilation and padding belong to. */
struct sketch_window *first_window(const struct sketch *sketch);

/* On every axis, it is the least. The axes of an elemwise are the last three of its output. */
int64_t dimension_get(struct dimension dimension, const struct sketch *sketch);

/* For a sketch that slides. Set Q_SIZE last, since it depends on the windows. */
void dimension_set(struct dimension dimension, struct sketch *sketch, int64_t value);

/* False if every tap of a convolution or of an average lies in the padding. Such a case gives the
 * same result for any input, so it tests next to nothing. */
bool sketch_reads_input(const struct sketch *sketch);

#endif
