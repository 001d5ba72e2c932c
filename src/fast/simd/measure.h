/* What the error bounds need to know of rows of operands. */
#ifndef REFOPS_FAST_SIMD_MEASURE_H
#define REFOPS_FAST_SIMD_MEASURE_H

#include "fast/simd/round.h"

INLINE doubles finite_size(doubles x)
{
    return only_if(is_finite(x), magnitude(x));
}

/* NaN is passed over. */
INLINE doubles largest_size(const double *cells, int64_t count, bool only_finite)
{
    doubles largest = splat(0), other = splat(0);
    int64_t i = 0;
    for (; i + LANES < count; i += 2 * (int64_t)LANES) {
        const doubles x = load(cells + i), y = load(cells + i + LANES);
        largest = greater(only_finite ? finite_size(x) : magnitude(x), largest);
        other = greater(only_finite ? finite_size(y) : magnitude(y), other);
    }
    if (i < count)
        largest = greater(finite_size(load(cells + i)), largest);
    return greater(largest, other);
}

static struct extremes survey_cells(const double *cells, int count, bool fine)
{
    doubles largest = largest_size(cells, count, false);
    if (any(~is_finite(largest)))
        largest = largest_size(cells, count, true);
    doubles least = splat(INFINITY), unit = splat(INFINITY);
    if (!fine)
        return (struct extremes){greatest_lane(largest), 0, 0};
    for (int i = 0; i < count; i += LANES) {
        const doubles x = load(cells + i);
        least = lesser(nan_if(x == splat(0), magnitude(x)), least);
        unit = lesser(lowest_bits(x), unit);
    }
    return (struct extremes){greatest_lane(largest), least_lane(least), least_lane(unit)};
}

static struct term_bounds weigh(const double *row, const double *largest, const double *units,
                                int count)
{
    doubles size = splat(0), other_size = splat(0), unit = splat(INFINITY);
    for (int i = 0; i < count; i += LANES) {
        /* Two sums take turns, so that neither waits for itself. */
        const doubles next = multiply_add(magnitude(load(row + i)), load(largest + i), size);
        size = other_size;
        other_size = next;
    }
    for (int i = 0; units && i < count; i += LANES)
        unit = lesser(lowest_bits(load(row + i)) * load(units + i), unit);
    return (struct term_bounds){sum_of_lanes(size + other_size), units ? least_lane(unit) : 0};
}

/* low_part (numeric/sum.c) */
static doubles low_parts(const struct reading *reading, doubles x)
{
    const doubles rest = uncertainty_of(&(struct reading){&FORMAT_TF32, 0}, x);
    return only_if(rest != splat(0), rest + uncertainty_of(reading, x));
}

INLINE doubles mapped(enum mapping mapping, const struct reading *reading, doubles x)
{
    switch (mapping) {
    case MAP_SIZE: return magnitude(x);
    case MAP_UNIT: return lowest_bits(x);
    case MAP_UNCERTAINTY: return uncertainty_of(reading, x);
    case MAP_WIDENED: return magnitude(x) + uncertainty_of(reading, x);
    case MAP_HAS_LOW: return only_if(low_parts(reading, x) != splat(0), splat(1));
    case MAP_LOW: return low_parts(reading, x);
    case MAP_FOUR_LOWS: return low_parts(reading, x) * 4;
    case MAP_SIZE_AND_LOW: return magnitude(x) + low_parts(reading, x);
    }
    __builtin_unreachable();
}

INLINE double map_row(enum mapping mapping, const struct reading *reading, const double *from,
                      double *to, int count)
{
    doubles total = splat(0);
    for (int i = 0; i < count; i += LANES) {
        const doubles x = load(from + i);
        const doubles y = mapped(mapping, reading, x);
        store(to + i, y);
        if (mapping == MAP_UNCERTAINTY || mapping == MAP_HAS_LOW)
            total += y;
    }
    return sum_of_lanes(total);
}

static double map_cells(enum mapping mapping, const struct reading *reading, const double *from,
                        double *to, int count)
{
    /* The commonest gets a loop of its own. */
    if (mapping == MAP_SIZE)
        return map_row(MAP_SIZE, reading, from, to, count);
    return map_row(mapping, reading, from, to, count);
}

/* Cuts from every term what is a multiple of `quantum`, and returns the largest size left. Terms
 * are below 2^41 * quantum and at most 2^10, so both sums are exact. */
static double cut_pieces(double *terms, int count, double quantum, struct split_products *split)
{
    doubles positive = splat(0), negative = splat(0), largest = splat(0);
    for (int i = 0; i < count; i += LANES) {
        const doubles term = load(terms + i), size = magnitude(term);
        const doubles nearest = nearest_multiple(size, splat(quantum));
        const doubles cut = nearest - only_if(nearest > size, splat(quantum));
        positive += only_if(term > splat(0), cut);
        negative -= only_if(term < splat(0), cut);
        largest = greater(size - cut, largest);
        store(terms + i, with_sign(size - cut, term));
    }
    split->pieces[split->piece_count++] = sum_of_lanes(positive);
    split->pieces[split->piece_count++] = sum_of_lanes(negative);
    return greatest_lane(largest);
}

/* Products span 554 bits and each cut takes 41, so 14 cuts are enough. */
static void split_products(const double *x, const double *w, int count, double *scratch,
                           struct split_products *split)
{
    doubles terms = splat(0), unit = splat(INFINITY), largest = splat(0);
    masks wild = {0};
    for (int i = 0; i < count; i += LANES) {
        const doubles pixel = load(x + i), product = pixel * load(w + i);
        const doubles term =
            only_if(is_finite(product) & (pixel != splat(ABSENT_OPERAND)), product);
        wild |= ~is_finite(product);
        terms += only_if(term != splat(0), splat(1));
        unit = lesser(lowest_bits(term), unit);
        largest = greater(magnitude(term), largest);
        store(scratch + i, term);
    }
    split->terms = sum_of_lanes(terms);
    split->unit = least_lane(unit);
    split->all_finite = !any(wild);
    split->piece_count = 0;
    for (double left = greatest_lane(largest); left != 0;)
        left = cut_pieces(scratch, count, highest_bits(splat(left))[0] * 0x1p-40, split);
}

#endif
