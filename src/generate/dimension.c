#include "generate/dimension.h"

#include "core/integer.h"

const struct quantity_row QUANTITIES[QUANTITY_COUNT] = {
    [Q_BATCH] = {"batch", OP_SLIDES, false},
    [Q_GROUPS] = {"groups", OP_CONVOLVES, false},
    [Q_CHANNELS] = {"group_channels", OP_SLIDES, false},
    [Q_OUT_CHANNELS] = {"group_out_channels", OP_CONVOLVES, false},
    [Q_SIZE] = {"out_size", 0, true},
    [Q_KERNEL] = {"kernel", OP_CONVOLVES, true},
    [Q_WINDOW] = {"window", OP_POOLS | OP_STRIDES, true},
    [Q_STRIDE] = {"stride", OP_STRIDES, true},
    [Q_DILATION] = {"dilation", OP_STRIDES, true},
    [Q_PAD] = {"pad", OP_STRIDES, true},
    [Q_PAD_END] = {"pad_end", OP_STRIDES, true},
};

struct sketch_window *first_window(const struct sketch *sketch)
{
    return (struct sketch_window *)(sketch_convolves(sketch) ? &sketch->kernel : &sketch->window);
}

/* NULL for Q_SIZE, which a sketch does not hold. */
static int64_t *member_of(enum quantity quantity, const struct sketch *sketch, int slot)
{
    struct sketch *sizes = (struct sketch *)sketch;
    refops_axis *axis = &first_window(sketch)->axis[slot];
    switch (quantity) {
    case Q_BATCH: return &sizes->batch;
    case Q_GROUPS: return &sizes->groups;
    case Q_CHANNELS: return &sizes->group_channels;
    case Q_OUT_CHANNELS: return &sizes->group_out_channels;
    case Q_KERNEL: return &sizes->kernel.axis[slot].taps;
    case Q_WINDOW: return &sizes->window.axis[slot].taps;
    case Q_STRIDE: return &axis->stride;
    case Q_DILATION: return &axis->dilation;
    case Q_PAD: return &axis->pad_begin;
    case Q_PAD_END: return &axis->pad_end;
    default: return NULL;
    }
}

static int64_t size_at(const struct shape *shape, int slot)
{
    const int axis = shape->rank - SLOT_COUNT + slot;
    return axis >= 0 ? shape->size[axis] : 1;
}

static int64_t get_at(enum quantity quantity, const struct sketch *sketch, int slot)
{
    const int64_t *member = member_of(quantity, sketch, slot);
    if (member)
        return *member;
    return sketch_slides(sketch) ? sketch_output(sketch, slot)
                                 : max64(size_at(&sketch->a, slot), size_at(&sketch->b, slot));
}

int64_t dimension_get(struct dimension dimension, const struct sketch *sketch)
{
    if (dimension.slot != EVERY_SLOT)
        return get_at(dimension.quantity, sketch, dimension.slot);
    int64_t least = INT64_MAX;
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++)
        least = min64(least, get_at(dimension.quantity, sketch, slot));
    return least;
}

void dimension_set(struct dimension dimension, struct sketch *sketch, int64_t value)
{
    for (int slot = first_slot(sketch); slot < SLOT_COUNT; slot++) {
        if (dimension.slot != slot && dimension.slot != EVERY_SLOT)
            continue;
        int64_t *member = member_of(dimension.quantity, sketch, slot);
        if (member)
            *member = value;
        else
            sketch_set_output(sketch, slot, value, 0);
    }
}

static bool axis_reads_input(refops_axis axis, int64_t outputs)
{
    for (int64_t output = 0; output < outputs; output++)
        if (axis_taps_in_image(&axis, output) > 0)
            return true;
    return false;
}

bool sketch_reads_input(const struct sketch *sketch)
{
    bool reads = true;
    for (int slot = first_slot(sketch); sketch_slides(sketch) && slot < SLOT_COUNT; slot++) {
        const struct sketch_window *window = &sketch->window;
        const refops_axis kernel = sketch_kernel_axis(sketch, slot, sketch->kernel.padding);
        const int64_t convolved = sketch_conv_output(sketch, slot);
        reads = reads && axis_reads_input(kernel, kernel.output) &&
                axis_reads_input(window_axis(window, slot, convolved, window->padding),
                                 sketch_output(sketch, slot));
    }
    return reads;
}
