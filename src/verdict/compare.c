#include "verdict/compare.h"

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

void compare_element(const struct problem *problem, int output, struct wrong_element *element,
                     struct verdict *verdict)
{
    struct output_verdict *counts = &verdict->outputs[output];
    if (verdict->bits)
        element->accepted = range_of(element->value);
    if (range_is_unjudged(element->accepted))
        counts->unjudged++;
    else if (range_is_single(element->accepted))
        counts->held_to_value++;
    else
        counts->held_to_interval++;

    if (compare_accepts(problem, output, verdict->bits, element))
        return;
    counts->wrong++;
    element->distance = distance_from(element->accepted, element->got);
    keep_if_among_worst(counts, element);
}

struct wrong_element compare_fetch(const struct expected_output *expected, const struct view *got,
                                   const int64_t *at)
{
    struct wrong_element element = {
        .got = view_get(got, at),
        .value = view_get(&expected->value, at),
        .accepted = range_decode(view_get(&expected->lo, at), view_get(&expected->hi, at)),
    };
    memcpy(element.at, at, (size_t)got->dims.rank * sizeof *at);
    return element;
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

static int32_t rank_of_infinity(const struct dtype *type)
{
    switch (type->id) {
    case REFOPS_F32: return 0x7f800000;
    case REFOPS_F16: return 0x7c00;
    case REFOPS_BF16: return 0x7f80;
    default: return INT32_MAX - 1;
    }
}

/* An integer that is too large for a rank gets NaN's, and so is compared the slow way. */
static void load_ranks(const struct view *view, int64_t first, int count, int32_t ranks[BLOCK])
{
    const struct dtype *type = view->type;
    const char *data = (const char *)view->data + first * type->bytes;
    if (type->id == REFOPS_F32) {
        memcpy(ranks, data, (size_t)count * sizeof *ranks);
        for (int i = 0; i < BLOCK; i++)
            ranks[i] = ranks[i] < 0 ? -(ranks[i] & INT32_MAX) : ranks[i];
    } else if (!type->is_integer) {
        int16_t halves[BLOCK] = {0};
        memcpy(halves, data, (size_t)count * sizeof *halves);
        for (int i = 0; i < BLOCK; i++)
            ranks[i] = halves[i] < 0 ? -(halves[i] & INT16_MAX) : halves[i];
    } else if (type->bytes == 1) {
        const int sign_bit = type->id == REFOPS_I8 ? 0x80 : 0;
        for (int i = 0; i < count; i++)
            ranks[i] = ((unsigned char)data[i] ^ sign_bit) - sign_bit;
    } else if (type->id == REFOPS_I32) {
        memcpy(ranks, data, (size_t)count * sizeof *ranks);
    } else {
        for (int64_t i = 0; i < count; i++) {
            const double value = dtype_load(type, data + i * type->bytes);
            ranks[i] = fabs(value) < INT32_MAX ? (int32_t)value : INT32_MAX;
        }
    }
}

static void compare_offset(const struct problem *problem, int output,
                           const struct expected_output *expected, const struct view *got,
                           int64_t offset, struct verdict *verdict)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    locate_offset(&expected->value, offset, at);
    struct wrong_element element = compare_fetch(expected, got, at);
    compare_element(problem, output, &element, verdict);
}

static void compare_dense(const struct problem *problem, int output,
                          const struct expected_output *expected, const struct view *got,
                          struct verdict *verdict)
{
    int32_t lo[BLOCK] = {0}, hi[BLOCK] = {0}, result[BLOCK] = {0};
    const int32_t infinity = rank_of_infinity(got->type);
    const int any_width = output != OUTPUT_INDEX;
    const int64_t total = view_count(got);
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
}

void compare_output(const struct problem *problem, int output,
                    const struct expected_output *expected, const struct view *got,
                    struct verdict *verdict)
{
    const struct view *model = &expected->value;
    const bool ranks_agree =
        got->type == model->type || (got->type->is_integer && model->type->is_integer);
    if (ranks_agree && view_is_dense(got) && shape_equal(&got->stored, &model->stored) &&
        strcmp(got->layout.name, model->layout.name) == 0) {
        compare_dense(problem, output, expected, got, verdict);
        return;
    }
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        struct wrong_element element = compare_fetch(expected, got, at);
        compare_element(problem, output, &element, verdict);
    } while (shape_next(&model->dims, at));
}
