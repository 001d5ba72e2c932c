#include "run/guard.h"

#include "core/error.h"
#include "core/integer.h"
#include "numeric/round.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    GUARD_BYTES = 512, /* also the alignment of a well-aligned buffer */
    ALL_BITS = 0xff,   /* NaN in every float type but the fnuz pair, and the highest u8 */
    HIGH_INTEGER = 0x7f,
    OUTPUT_GUARD = 0xa5,
    FINITE_JUNK = 0x42 /* an ordinary number in every type */
};

int guard_repeating_axis(const struct view *input)
{
    /* Strides that are all 0 mean dense, so a vector cannot repeat. A packed type stays dense. */
    const struct shape *shape = &input->stored;
    if (shape->rank < 2 || dtype_is_packed(input->type))
        return -1;
    /* Any axis that is longer than 1 and has no padding; which one varies with the shape. */
    int64_t first = input->role;
    for (int axis = 0; axis < shape->rank; axis++)
        first += shape->size[axis];
    for (int i = 0; i < shape->rank; i++) {
        const int axis = (int)((first + i) % shape->rank);
        if (shape->size[axis] > 1 && !view_pads_axis(input, axis))
            return axis;
    }
    return -1;
}

/* Gaps differ from role to role, so that one tensor's strides cannot serve for another. */
static void set_strides(struct guarded *guarded, enum striding striding, int repeating_axis)
{
    const int rank = guarded->shape.rank;
    const bool has_gaps = striding == STRIDES_PITCHED || striding == STRIDES_SLICED;
    int64_t stride = striding == STRIDES_SLICED ? 2 : 1;
    int64_t last = 0;
    for (int i = 0; i < rank; i++) {
        const int axis = striding == STRIDES_REVERSED ? i : rank - 1 - i;
        const int64_t size = guarded->shape.size[axis];
        guarded->strides[axis] = axis == repeating_axis ? 0 : stride;
        last += (size - 1) * guarded->strides[axis];
        if (axis != repeating_axis)
            stride = stride * size + (has_gaps ? 1 + (guarded->buffer + axis) % 3 : 0);
    }
    guarded->length = (size_t)(last + 1) * guarded->element_bytes;
}

static refops_status place(struct guarded *guarded, struct arena *arena, enum position position,
                           struct promise promise, refops_error *error)
{
    const size_t guard = promise.guard ? promise.guard : GUARD_BYTES;
    const size_t lead = promise.alignment > guard ? 2 * promise.alignment : guard;
    const size_t size = lead + promise.alignment + guarded->length + promise.slack + guard;
    const refops_status status = arena_block(arena, guarded->buffer, size, &guarded->block, error);
    if (status != REFOPS_OK)
        return status;
    const size_t last_start = guarded->block.size - promise.slack - guarded->length;
    switch (position) {
    case AT_ALIGNED: guarded->start = lead; break;
    case AT_MISALIGNED: guarded->start = lead + promise.alignment; break;
    case AT_END: guarded->start = last_start - last_start % promise.alignment; break;
    case AT_START: guarded->start = 0; break;
    }
    memset(guarded->block.bytes, guarded->guard, guarded->block.size);
    return REFOPS_OK;
}

/* A walk through the placed elements in stored order, in the longest pieces that are contiguous. */
struct walk {
    const struct guarded *guarded;
    struct shape outer;
    int64_t at[REFOPS_MAX_RANK];
    unsigned char *piece;
    bool done;
    size_t bytes, dense_offset;
};

static struct walk walk_start(const struct guarded *guarded)
{
    struct walk walk = {guarded, guarded->shape, .piece = guarded_data(guarded)};
    int64_t elements = 1;
    for (; walk.outer.rank > 0; walk.outer.rank--) {
        const int axis = walk.outer.rank - 1;
        if (walk.outer.size[axis] > 1 && guarded->strides[axis] != elements)
            break;
        elements *= walk.outer.size[axis];
    }
    walk.bytes = (size_t)elements * guarded->element_bytes;
    return walk;
}

static void walk_next(struct walk *walk)
{
    walk->dense_offset += walk->bytes;
    for (int axis = walk->outer.rank - 1; axis >= 0; axis--) {
        const int64_t step = walk->guarded->strides[axis] * (int64_t)walk->guarded->element_bytes;
        if (++walk->at[axis] < walk->outer.size[axis]) {
            walk->piece += step;
            return;
        }
        walk->piece -= (walk->outer.size[axis] - 1) * step;
        walk->at[axis] = 0;
    }
    walk->done = true;
}

/* Beyond an input lies what would spoil a sum or win a maximum. */
unsigned char guard_byte(const struct dtype *type, bool is_input)
{
    if (!is_input)
        return OUTPUT_GUARD;
    return type->storage == STORED_SIGNED ? HIGH_INTEGER : ALL_BITS;
}

refops_status guard_tensor(struct guarded *guarded, struct arena *arena, const struct run *run,
                           const struct view *contents, bool is_input, struct promise promise,
                           refops_error *error)
{
    *guarded = (struct guarded){.buffer = (int)contents->role,
                                .guard = guard_byte(contents->type, is_input),
                                .element_bytes = (size_t)contents->type->bytes,
                                .shape = contents->stored};
    const bool repeats = is_input && run->striding == STRIDES_ZERO;
    set_strides(guarded, run->striding, repeats ? guard_repeating_axis(contents) : -1);
    const refops_status status = place(guarded, arena, run->position, promise, error);
    if (status != REFOPS_OK)
        return status;
    for (struct walk walk = walk_start(guarded); !walk.done; walk_next(&walk))
        memcpy(walk.piece, (const char *)contents->data + walk.dense_offset, walk.bytes);
    return REFOPS_OK;
}

refops_status guard_workspace(struct guarded *guarded, struct arena *arena, const struct run *run,
                              size_t bytes, size_t alignment, refops_error *error)
{
    *guarded = (struct guarded){
        .buffer = BUFFER_WORKSPACE, .guard = OUTPUT_GUARD, .element_bytes = bytes, .length = bytes};
    const refops_status status =
        place(guarded, arena, run->position, (struct promise){.alignment = alignment}, error);
    if (status == REFOPS_OK)
        memset(guarded_data(guarded), run->nan_junk ? ALL_BITS : FINITE_JUNK, bytes);
    return status;
}

void fill_with_junk(const struct view *view, bool nan_junk)
{
    unsigned char *bytes = view->data;
    const int64_t size = view_dense_bytes(view);
    if (nan_junk) {
        memset(bytes, dtype_is_fnuz(view->type) ? (int)view->type->nan_bits : ALL_BITS,
               (size_t)size);
        return;
    }
    /* 64 to 124 is far from most results, and does not swamp one added to it. */
    const struct dtype *type = view->type;
    const int64_t period = min64(JUNK_PERIOD, view_stored_count(view));
    for (int64_t i = 0; i < period; i++) {
        double junk = fmin((double)(64 + (i * 23 + 37) % JUNK_PERIOD), type->highest);
        if (type->format)
            junk = round_to_format(junk, type->format, TOWARD_ZERO);
        dtype_store(type, bytes + i * type->bytes, i % 2 && type->lowest < 0 ? -junk : junk);
    }
    for (int64_t filled = period * type->bytes; filled < size; filled *= 2)
        memcpy(bytes + filled, bytes, (size_t)min64(filled, size - filled));
}

void guard_fetch(const struct guarded *guarded, void *dense)
{
    for (struct walk walk = walk_start(guarded); !walk.done; walk_next(&walk))
        memcpy((char *)dense + walk.dense_offset, walk.piece, walk.bytes);
}

bool guard_unchanged(const struct guarded *guarded, const void *dense, refops_error *finding)
{
    for (struct walk walk = walk_start(guarded); !walk.done; walk_next(&walk)) {
        const unsigned char *original = (const unsigned char *)dense + walk.dense_offset;
        if (memcmp(walk.piece, original, walk.bytes) == 0)
            continue;
        size_t byte = 0;
        while (walk.piece[byte] == original[byte])
            byte++;
        error_format(finding, REFOPS_MISMATCH, "the input %s was changed, first at element %zu",
                     buffer_name(guarded->buffer),
                     (walk.dense_offset + byte) / guarded->element_bytes);
        return false;
    }
    return true;
}

bool guard_intact(const struct guarded *guarded, refops_error *finding)
{
    for (struct walk walk = walk_start(guarded); !walk.done; walk_next(&walk))
        memset(walk.piece, guarded->guard, walk.bytes);
    const unsigned char *bytes = guarded->block.bytes;
    if (bytes[0] == guarded->guard && memcmp(bytes, bytes + 1, guarded->block.size - 1) == 0)
        return true;
    size_t first = 0, count = 0;
    for (size_t i = guarded->block.size; i-- > 0;)
        if (bytes[i] != guarded->guard) {
            first = i;
            count++;
        }
    error_format(finding, REFOPS_MISMATCH, "%zu guard byte%s overwritten, starting %s", count,
                 count == 1 ? " was" : "s were",
                 guard_place(guarded, (uintptr_t)(bytes + first)).text);
    return false;
}

bool guard_surrounds(const struct guarded *guarded, uintptr_t address)
{
    const uintptr_t low = (uintptr_t)guarded->block.bytes - PROTECTED_BYTES;
    return guarded->block.bytes &&
           address - low < guarded->block.size + 2 * (size_t)PROTECTED_BYTES;
}

struct place_text guard_place(const struct guarded *guarded, uintptr_t address)
{
    struct place_text place = {""};
    if (!guard_surrounds(guarded, address))
        return place;
    const char *name = buffer_name(guarded->buffer);
    const uintptr_t start = (uintptr_t)guarded->block.bytes + guarded->start;
    const uintptr_t end = start + guarded->length;
    if (address < start)
        snprintf(place.text, sizeof place.text, "%" PRIuPTR " bytes before the start of %s",
                 start - address, name);
    else if (address == end)
        snprintf(place.text, sizeof place.text, "just past the end of %s", name);
    else if (address > end)
        snprintf(place.text, sizeof place.text, "%" PRIuPTR " bytes past the end of %s",
                 address - end, name);
    else
        snprintf(place.text, sizeof place.text, "in a gap of %s, %" PRIuPTR " bytes from its start",
                 name, address - start);
    return place;
}
