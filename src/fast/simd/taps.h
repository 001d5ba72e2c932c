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

INLINE void sum_columns(struct taps taps, const struct selection *selection,
                        const struct reading *reading, struct sum_rows rows, bool simple)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        doubles total = resumed(&taps, rows.totals, column, 0);
        doubles size = resumed(&taps, rows.sizes, column, 0);
        doubles count = resumed(&taps, rows.counts, column, 0);
        doubles unit = resumed(&taps, rows.units, column, INFINITY);
        doubles error = resumed(&taps, rows.errors, column, 0);
        for (int tap = 0; tap < taps.count; tap++) {
            const doubles x = selected_tap(&taps, simple ? NULL : selection, tap, column);
            total += x;
            size += magnitude(x);
            count += only_if(x != splat(0), splat(1));
            unit = lesser(lowest_bits(x), unit);
            if (!simple && rows.errors)
                error += uncertainty_of(reading, x);
        }
        store(rows.totals + column, total);
        store(rows.sizes + column, size);
        store(rows.counts + column, count);
        store(rows.units + column, unit);
        if (rows.errors)
            store(rows.errors + column, error);
    }
}

/* With no interval to find, a cheap bound on q is enough: no value has more than 32 bits, so none
 * has a bit below 2^-32 of the least. Taking 1 from the pattern of a zero makes it NaN. */
INLINE void sum_columns_roughly(struct taps taps, const struct selection *selection,
                                struct sum_rows rows)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        doubles total = resumed(&taps, rows.totals, column, 0);
        doubles size = resumed(&taps, rows.sizes, column, 0);
        doubles least = resumed(&taps, rows.units, column, INFINITY) * 0x1p32;
        for (int tap = 0; tap < taps.count; tap++) {
            const doubles x = selected_tap(&taps, selection, tap, column);
            total += x;
            size += magnitude(x);
            least = lesser((doubles)((words)magnitude(x) - 1), least);
        }
        store(rows.totals + column, total);
        store(rows.sizes + column, size);
        store(rows.units + column, least * 0x1p-32);
    }
}

static void sum_taps(const struct taps *taps, const struct selection *selection,
                     const struct reading *reading, const struct sum_rows *rows)
{
    if (!rows->counts && selection)
        sum_columns_roughly(*taps, selection, *rows);
    else if (!rows->counts)
        sum_columns_roughly(*taps, NULL, *rows);
    else if (selection || rows->errors)
        sum_columns(*taps, selection, reading, *rows, false);
    else
        sum_columns(*taps, selection, reading, *rows, true);
}

INLINE void max_columns(struct taps taps, bool last_wins, struct maximum_rows rows, bool labelled)
{
    for (int column = 0; column < taps.columns; column += LANES) {
        doubles best = resumed(&taps, rows.values, column, -INFINITY);
        doubles first = resumed(&taps, rows.first, column, 0);
        doubles last = resumed(&taps, rows.last, column, 0);
        masks doubts = is_nan(best);
        for (int tap = 0; tap < taps.count; tap++) {
            const doubles x = load(taps.plane + taps.cells[tap] + column);
            if (labelled) {
                first = choose(x > best, splat(taps.labels[tap]), first);
                last = choose(x >= best, splat(taps.labels[tap]), last);
            }
            best = last_wins ? greater(best, x) : greater(x, best);
            doubts |= is_nan(x);
        }
        store(rows.values + column, nan_if(doubts, best));
        if (labelled) {
            store(rows.first + column, first);
            store(rows.last + column, last);
        }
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
