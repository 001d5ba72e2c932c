/* The window loops of pooling. */
#ifndef REFOPS_FAST_SIMD_TAPS_H
#define REFOPS_FAST_SIMD_TAPS_H

#include "fast/simd/round.h"

INLINE doubles resumed(const struct taps *taps, const double *row, int column, double start)
{
    return taps->continues && row ? load(row + column) : splat(start);
}

INLINE doubles selected_tap(const struct taps *taps, const struct selection *selection, int tap,
                            int column)
{
    const int cell = taps->cells[tap] + column;
    const doubles x = load(taps->plane + cell);
    if (!selection)
        return x;
    const doubles key = load(selection->keys + cell);
    const doubles wanted =
        selection->wanted ? load(selection->wanted + column) : splat(taps->labels[tap]);
    return nan_if(is_nan(key), only_if(key == wanted, x));
}

/* The facts of LANES sums. */
struct tap_sums {
    doubles total, size, count, unit, error;
};

/* With no interval to find, a cheap bound on q is enough: no value has more than 32 bits, so q is
 * at least 2^-32 of the least size. While they are `rough`, sums keep that size for their unit. */
static const double ROUGH_UNIT = 0x1p-32;

INLINE struct tap_sums no_taps(void)
{
    return (struct tap_sums){.unit = splat(INFINITY)};
}

/* Adds x * times, which is exact and has no finer a unit than x. */
INLINE void add_tap(struct tap_sums *sums, doubles x, doubles times, const struct reading *reading,
                    bool rough)
{
    const doubles term = x * times;
    sums->total += term;
    sums->size += magnitude(term);
    if (rough) { /* taking 1 from the pattern of a zero makes it NaN */
        sums->unit = lesser((doubles)((words)magnitude(x) - 1), sums->unit);
        return;
    }
    sums->count += only_if(x != splat(0), splat(1));
    sums->unit = lesser(lowest_bits(term), sums->unit);
    if (reading)
        sums->error += uncertainty_of(reading, x) * times;
}

INLINE void store_tap_sums(const struct taps *taps, const struct sum_rows *rows, int column,
                           struct tap_sums sums, bool rough)
{
    store(rows->totals + column, sums.total + resumed(taps, rows->totals, column, 0));
    store(rows->sizes + column, sums.size + resumed(taps, rows->sizes, column, 0));
    store(rows->units + column, lesser(rough ? sums.unit * ROUGH_UNIT : sums.unit,
                                       resumed(taps, rows->units, column, INFINITY)));
    if (!rough)
        store(rows->counts + column, sums.count + resumed(taps, rows->counts, column, 0));
    if (!rough && rows->errors)
        store(rows->errors + column, sums.error + resumed(taps, rows->errors, column, 0));
}

INLINE void sum_columns(struct taps taps, const struct selection *selection,
                        const struct reading *reading, struct sum_rows rows, bool rough)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        struct tap_sums sums = no_taps();
        for (int tap = 0; tap < taps.count; tap++)
            add_tap(&sums, selected_tap(&taps, selection, tap, column), splat(1), reading, rough);
        store_tap_sums(&taps, &rows, column, sums, rough);
    }
}

INLINE void sum_quotients(struct taps taps, const struct reading *reading, struct sum_rows rows,
                          bool rough)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        struct tap_sums sums = no_taps();
        const doubles common = load(taps.common + column);
        for (int tap = 0; tap < taps.count; tap++) {
            const int cell = taps.cells[tap] + column;
            add_tap(&sums, load(taps.plane + cell), common / load(taps.divisors + cell), reading,
                    rough);
        }
        store_tap_sums(&taps, &rows, column, sums, rough);
    }
}

/* Each column's taps are a row of their own, so the vectors go along that. */
INLINE void sum_lines(struct taps taps, const struct reading *reading, struct sum_rows rows,
                      bool rough)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        struct tap_sums sums = no_taps();
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t line = column + lane < taps.columns ? column + lane : column;
            struct tap_sums parts = no_taps();
            for (int tap = 0; tap < taps.count; tap += LANES)
                add_tap(&parts, load(taps.plane + line * taps.line_pitch + tap), splat(1), reading,
                        rough);
            sums.total[lane] = sum_of_lanes(parts.total);
            sums.size[lane] = sum_of_lanes(parts.size);
            sums.count[lane] = rough ? 0 : sum_of_lanes(parts.count);
            sums.unit[lane] = least_lane(parts.unit);
            sums.error[lane] = rough ? 0 : sum_of_lanes(parts.error);
        }
        store_tap_sums(&taps, &rows, column, sums, rough);
    }
}

static void sum_taps(const struct taps *taps, const struct selection *selection,
                     const struct reading *reading, const struct sum_rows *rows)
{
    if (taps->divisors) {
        sum_quotients(*taps, rows->errors ? reading : NULL, *rows, !rows->counts);
    } else if (!rows->counts) {
        if (taps->line_pitch)
            sum_lines(*taps, NULL, *rows, true);
        else if (selection)
            sum_columns(*taps, selection, NULL, *rows, true);
        else
            sum_columns(*taps, NULL, NULL, *rows, true);
    } else if (taps->line_pitch) {
        sum_lines(*taps, rows->errors ? reading : NULL, *rows, false);
    } else if (selection || rows->errors) {
        sum_columns(*taps, selection, rows->errors ? reading : NULL, *rows, false);
    } else {
        sum_columns(*taps, NULL, NULL, *rows, false);
    }
}

INLINE void max_columns(struct taps taps, bool last_wins, struct maximum_rows rows, bool labelled)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        doubles best = resumed(&taps, rows.values, column, -INFINITY);
        doubles first = resumed(&taps, rows.first, column, 0);
        doubles last = resumed(&taps, rows.last, column, 0);
        doubles second = resumed(&taps, rows.seconds, column, -INFINITY);
        masks doubts = is_nan(best);
        for (int tap = 0; tap < taps.count; tap++) {
            const doubles x = load(taps.plane + taps.cells[tap] + column);
            if (labelled) {
                first = choose(x > best, splat(taps.labels[tap]), first);
                last = choose(x >= best, splat(taps.labels[tap]), last);
                second = greater(lesser(x, best), second);
            }
            best = last_wins ? greater(best, x) : greater(x, best);
            doubts |= is_nan(x);
        }
        store(rows.values + column, nan_if(doubts, best));
        if (labelled) {
            store(rows.first + column, first);
            store(rows.last + column, last);
        }
        if (labelled && rows.seconds)
            store(rows.seconds + column, second);
    }
}

static void max_taps(const struct taps *taps, bool last_wins, const struct maximum_rows *rows)
{
    if (rows->first)
        max_columns(*taps, last_wins, *rows, true);
    else if (last_wins)
        max_columns(*taps, true, *rows, false);
    else
        max_columns(*taps, false, *rows, false);
}

#endif
