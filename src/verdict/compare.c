#include "verdict/compare.h"

#include "core/error.h"
#include "core/integer.h"

#include <math.h>
#include <string.h>

bool compare_accepts(const struct problem *problem, int output, bool bits,
                     const struct wrong_element *element)
{
    const double got = element->got, value = element->value;
    if (bits && output_view(problem, output)->type->is_integer)
        return got == value;
    if (bits)
        return isnan(value) ? isnan(got) : got == value && !signbit(got) == !signbit(value);
    if (!range_accepts(element->accepted, got))
        return false;
    /* Not every index between two legal ones is legal. */
    return output != OUTPUT_INDEX || got == value ||
           pool_index_is_legal(&problem->pool, element->at, got);
}

static double distance_from(struct range accepted, double got)
{
    if (isnan(got) || !range_has_numbers(accepted))
        return INFINITY;
    if (got < accepted.lo)
        return accepted.lo - got;
    return got > accepted.hi ? got - accepted.hi : 0;
}

static bool is_worse(const struct wrong_element *a, const struct wrong_element *b)
{
    if (a->distance != b->distance)
        return a->distance > b->distance;
    int axis = 0;
    while (axis + 1 < REFOPS_MAX_RANK && a->at[axis] == b->at[axis])
        axis++;
    return a->at[axis] < b->at[axis];
}

static void keep_if_among_worst(struct output_verdict *verdict, const struct wrong_element *element)
{
    int place = verdict->worst_count;
    for (; place > 0 && is_worse(element, &verdict->worst[place - 1]); place--)
        if (place < WORST_KEPT)
            verdict->worst[place] = verdict->worst[place - 1];
    if (place < WORST_KEPT)
        verdict->worst[place] = *element;
    verdict->worst_count += verdict->worst_count < WORST_KEPT;
}

void compare_count_wrong(struct wrong_element *element, struct output_verdict *counts)
{
    counts->wrong++;
    element->distance = distance_from(element->accepted, element->got);
    keep_if_among_worst(counts, element);
}

bool compare_element(const struct problem *problem, int output, bool bits,
                     struct wrong_element *element, struct output_verdict *counts)
{
    if (bits)
        element->accepted = range_of(element->value);
    if (range_is_unjudged(element->accepted))
        counts->unjudged++;
    else if (range_is_single(element->accepted))
        counts->held_to_value++;
    else
        counts->held_to_interval++;

    const bool is_right = compare_accepts(problem, output, bits, element);
    if (!is_right)
        compare_count_wrong(element, counts);
    return is_right;
}

void compare_merge(struct output_verdict *counts, const struct output_verdict *more)
{
    counts->wrong += more->wrong;
    counts->held_to_value += more->held_to_value;
    counts->held_to_interval += more->held_to_interval;
    counts->unjudged += more->unjudged;
    for (int i = 0; i < more->worst_count; i++)
        keep_if_among_worst(counts, &more->worst[i]);
}

struct wrong_element compare_fetch(const struct expected_output *expected, const struct view *got,
                                   const int64_t *at)
{
    struct wrong_element element = {
        .got = view_get(got, at),
        .value = view_get(&expected->value, at),
        .accepted = stored_range_decode(expected->lo.type, view_get(&expected->lo, at),
                                        view_get(&expected->hi, at)),
    };
    memcpy(element.at, at, (size_t)got->dims.rank * sizeof *at);
    return element;
}

static bool same_value(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b;
}

static bool same_range(struct range a, struct range b)
{
    return a.nan == b.nan &&
           (range_has_numbers(a) ? a.lo == b.lo && a.hi == b.hi : !range_has_numbers(b));
}

refops_status compare_confirm(const struct problem *problem, const struct output_verdict *verdict,
                              bool bits, refops_error *error)
{
    enum { MOST_TERMS = 1 << 27 }; /* a few seconds */
    const int64_t count = min64(verdict->worst_count, problem_affordable(problem, MOST_TERMS));
    for (int i = 0; i < count; i++) {
        const struct wrong_element *element = &verdict->worst[i];
        const struct result plain =
            problem_element(problem, verdict->view->role, element->at, NULL);
        const bool signs_agree = !bits || verdict->view->type->is_integer || isnan(plain.value) ||
                                 !signbit(plain.value) == !signbit(element->value);
        if (plain.fault == FAULT_NONE && same_value(plain.value, element->value) && signs_agree &&
            (bits || same_range(plain.stored, element->accepted)))
            continue;
        return error_set(error, REFOPS_INTERNAL_ERROR,
                         "a fault of refops, not of the kernel: at %s[%s] its fast path gives %.9g "
                         "in [%.9g, %.9g], and its plain loop %.9g in [%.9g, %.9g]. Please report "
                         "the case; --plain (plain=1 in the options) gives a verdict meanwhile",
                         role_name(verdict->view->role),
                         problem_coordinates(problem, element->at).text, element->value,
                         element->accepted.lo, element->accepted.hi, plain.value, plain.stored.lo,
                         plain.stored.hi);
    }
    return REFOPS_OK;
}

void locate_offset(const struct view *dense, int64_t offset, int64_t *at)
{
    for (int axis = 0; axis < dense->dims.rank; axis++)
        at[axis] = dense->stride[axis] ? offset / dense->stride[axis] % dense->dims.size[axis] : 0;
    for (const struct view_part *part = dense->parts; part < dense->parts + dense->part_count;
         part++)
        at[part->axis] += offset / part->stride % part->size * part->divisor;
}

/* The common outcome, a number between two numbers, is decided on integer ranks. A float's rank
 * is its magnitude bits with its sign: ranks order as the numbers do, and NaN lies beyond +-inf. */

enum { BLOCK = 512 };

/* An element that has no rank, for its size or its type, gets NaN's, and so is compared the slow
 * way. */
static void load_ranks(const struct view *view, int64_t first, int count, int32_t ranks[BLOCK])
{
    const struct dtype *type = view->type;
    const char *data = (const char *)view->data + first * type->bytes;
    if (type->storage == STORED_FLOAT) {
        memcpy(ranks, data, (size_t)count * sizeof *ranks);
        for (int i = 0; i < BLOCK; i++)
            ranks[i] = ranks[i] < 0 ? -(ranks[i] & INT32_MAX) : ranks[i];
    } else if (type->storage == STORED_SHORT_FLOAT && type->bytes == 2) {
        int16_t halves[BLOCK] = {0};
        memcpy(halves, data, (size_t)count * sizeof *halves);
        for (int i = 0; i < BLOCK; i++)
            ranks[i] = halves[i] < 0 ? -(halves[i] & INT16_MAX) : halves[i];
    } else if (dtype_is_fp8(type)) {
        for (int i = 0; i < count; i++) {
            const uint32_t byte = (unsigned char)data[i], size = byte & 0x7f;
            const int32_t rank = byte & 0x80 ? -(int32_t)size : (int32_t)size;
            ranks[i] = byte == type->nan_bits || size == type->nan_bits ? INT32_MAX : rank;
        }
    } else if (type->is_integer && type->bytes == 1) {
        const int sign_bit = type->storage == STORED_SIGNED ? 0x80 : 0;
        for (int i = 0; i < count; i++)
            ranks[i] = ((unsigned char)data[i] ^ sign_bit) - sign_bit;
    } else if (type->storage == STORED_SIGNED && type->bytes == 2) {
        int16_t halves[BLOCK] = {0};
        memcpy(halves, data, (size_t)count * sizeof *halves);
        for (int i = 0; i < BLOCK; i++)
            ranks[i] = halves[i];
    } else if (type->storage == STORED_SIGNED && type->bytes == 4) {
        memcpy(ranks, data, (size_t)count * sizeof *ranks);
    } else {
        for (int64_t i = 0; i < count; i++) {
            const double value = dtype_load(type, data + i * type->bytes);
            ranks[i] = type->is_integer && fabs(value) < INT32_MAX ? (int32_t)value : INT32_MAX;
        }
    }
}

static void compare_offset(const struct problem *problem, int output,
                           const struct expected_output *expected, const struct view *got,
                           int64_t offset, struct verdict *verdict)
{
    if (block_padding_holds(got, offset)) { /* counted as padding that passes is */
        verdict->outputs[output].held_to_value++;
        return;
    }
    int64_t at[REFOPS_MAX_RANK] = {0};
    locate_offset(&expected->value, offset, at);
    struct wrong_element element = compare_fetch(expected, got, at);
    compare_element(problem, output, verdict->bits, &element, &verdict->outputs[output]);
}

static void compare_dense(const struct problem *problem, int output,
                          const struct expected_output *expected, const struct view *got,
                          struct verdict *verdict)
{
    int32_t lo[BLOCK] = {0}, hi[BLOCK] = {0}, result[BLOCK] = {0};
    const int32_t infinity =
        got->type->infinity_bits ? (int32_t)got->type->infinity_bits : INT32_MAX - 1;
    const int any_width = output != OUTPUT_INDEX;
    const int64_t total = view_stored_count(got);
    for (int64_t first = 0; first < total; first += BLOCK) {
        const int count = (int)min64(total - first, BLOCK);
        load_ranks(verdict->bits ? &expected->value : &expected->lo, first, count, lo);
        load_ranks(verdict->bits ? &expected->value : &expected->hi, first, count, hi);
        load_ranks(got, first, count, result);
        /* Ranks do not tell the zeros apart. */
        const int zeros_are_alike =
            !verdict->bits || got->type->is_integer ||
            memcmp((const char *)got->data + first * got->type->bytes,
                   (const char *)expected->value.data + first * got->type->bytes,
                   (size_t)count * (size_t)got->type->bytes) == 0;

        /* Without a branch and over the whole block, so that compilers make vector code of it. */
        int32_t easy[BLOCK];
        int passed = 0, single = 0;
        for (int i = 0; i < BLOCK; i++) {
            const int is_single = lo[i] == hi[i];
            easy[i] = (i < count) & (-infinity <= lo[i]) & (lo[i] <= result[i]) &
                      (result[i] <= hi[i]) & (hi[i] <= infinity) & (any_width | is_single) &
                      (zeros_are_alike | (result[i] != 0));
            passed += easy[i];
            single += easy[i] & is_single;
        }
        for (int i = 0; passed < count && i < count; i++)
            if (!easy[i])
                compare_offset(problem, output, expected, got, first + i, verdict);
        verdict->outputs[output].held_to_value += single;
        verdict->outputs[output].held_to_interval += passed - single;
    }
    verdict->outputs[output].held_to_value -= total - view_count(got); /* padding is judged apart */
}

void compare_output(const struct problem *problem, int output,
                    const struct expected_output *expected, const struct view *got,
                    struct verdict *verdict)
{
    const struct view *model = &expected->value;
    const bool ranks_agree =
        got->type == model->type || (got->type->is_integer && model->type->is_integer);
    if (ranks_agree && view_is_laid_like(got, model)) {
        compare_dense(problem, output, expected, got, verdict);
        return;
    }
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        struct wrong_element element = compare_fetch(expected, got, at);
        compare_element(problem, output, verdict->bits, &element, &verdict->outputs[output]);
    } while (shape_next(&model->dims, at));
}
