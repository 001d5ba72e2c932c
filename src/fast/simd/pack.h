/* Between tensors and rows of doubles. */
#ifndef REFOPS_FAST_SIMD_PACK_H
#define REFOPS_FAST_SIMD_PACK_H

#include "fast/nibbles.h"
#include "fast/simd/vector.h"

#include <stdlib.h>

typedef uint32_t patterns __attribute__((vector_size(4 * LANES)));

typedef uint16_t halves __attribute__((vector_size(2 * LANES)));

/* See short_float_value in core/dtype.c. */
enum { F16_SHIFT = 13, F16_SIZE_BITS = 0x7fff, F16_LARGEST = 0x7bff, F32_EXPONENT = 0x7f800000 };
enum { F32_NAN = 0x7fc00000 };
static const double F16_SCALE = 0x1p112;

/* Rows whose addresses are worked out together. */
enum { ROW_BLOCK = 32 };
/* Moving so many takes about as long as a fetch from memory. */
enum { CELLS_AHEAD = 1000 };

/* The dtypes that move in vectors. */
enum packing { PACK_F32, PACK_F16, PACK_BF16, PACK_FP8, PACK_I32, PACK_I16, PACK_I8, PACK_U8 };

INLINE int bytes_of(enum packing type)
{
    switch (type) {
    case PACK_F32:
    case PACK_I32: return 4;
    case PACK_I16:
    case PACK_F16:
    case PACK_BF16: return 2;
    case PACK_FP8:
    case PACK_I8:
    case PACK_U8: return 1;
    }
    __builtin_unreachable();
}

/* What tells the 8-bit floats apart. */
struct fp8 {
    double scale; /* as F16_SCALE */
    int shift;
    int32_t largest, nan; /* their bits */
    int32_t least_nan;    /* the bits of the least f32 that is stored as NaN */
};

INLINE struct fp8 fp8_of(const struct dtype *type)
{
    const uint32_t beyond = type->infinity_bits ? type->infinity_bits : type->nan_bits;
    return (struct fp8){type->format->least_normal * 0x1p126, 24 - type->format->precision,
                        (int32_t)beyond - 1, (int32_t)type->nan_bits,
                        F32_EXPONENT + (type->infinity_bits != 0)};
}

INLINE doubles decode_fp8(patterns stored, const struct fp8 *fp8)
{
    const patterns size = stored & 0x7f;
    const patterns special = ((patterns)((ints)size > fp8->largest) & F32_EXPONENT) |
                             ((patterns)((ints)stored == fp8->nan) & F32_NAN);
    return from_floats((floats)((stored ^ size) << 24 | size << fp8->shift | special)) * fp8->scale;
}

/* Where the bits of -0 are NaN's, it is stored as +0. */
INLINE patterns encode_fp8(doubles x, const struct fp8 *fp8)
{
    const patterns moved = (patterns)to_floats(x * (1 / fp8->scale));
    const ints bits = (ints)((moved >> 31) << 7 | (moved >> fp8->shift & 0x7f));
    const ints is_nan = (ints)(moved & INT32_MAX) >= fp8->least_nan;
    return (patterns)((is_nan & fp8->nan) | (~is_nan & (bits != fp8->nan) & bits));
}

/* Integers lose their zero point. */
INLINE doubles decode(patterns stored, enum packing type, double zero, const struct fp8 *fp8)
{
    switch (type) {
    case PACK_F32: return from_floats((floats)stored);
    case PACK_BF16: return from_floats((floats)(stored << 16));
    case PACK_F16: {
        const patterns size = stored & F16_SIZE_BITS;
        const patterns special = (patterns)((ints)size > F16_LARGEST) & F32_EXPONENT;
        return from_floats((floats)((stored ^ size) << 16 | size << F16_SHIFT | special)) *
               F16_SCALE;
    }
    case PACK_FP8: return decode_fp8(stored, fp8);
    case PACK_I16: return from_ints((ints)(stored << 16) >> 16) - zero;
    case PACK_I8: return from_ints((ints)(stored << 24) >> 24) - zero;
    case PACK_U8:
    case PACK_I32: return from_ints((ints)stored) - zero;
    }
    __builtin_unreachable();
}

/* x holds values of the type. Of the NaNs, only NAN is stored as dtype_store would. */
INLINE patterns encode(doubles x, enum packing type, const struct fp8 *fp8)
{
    switch (type) {
    case PACK_F32: return (patterns)to_floats(x);
    case PACK_BF16: return (patterns)to_floats(x) >> 16;
    case PACK_F16: {
        const patterns moved = (patterns)to_floats(x * (1 / F16_SCALE));
        return (moved >> 31) << 15 | (moved >> F16_SHIFT & F16_SIZE_BITS);
    }
    case PACK_FP8: return encode_fp8(x, fp8);
    case PACK_I16:
    case PACK_I8:
    case PACK_U8:
    case PACK_I32: return (patterns)to_ints(x);
    }
    __builtin_unreachable();
}

INLINE uint32_t read_element(const char *element, int bytes)
{
    uint32_t word = 0;
    uint16_t half = 0;
    if (bytes == 1)
        return (uint8_t)*element;
    memcpy(bytes == 2 ? (void *)&half : &word, element, (size_t)bytes);
    return word | half;
}

INLINE void write_element(char *element, uint32_t word, int bytes)
{
    const uint16_t half = (uint16_t)word;
    if (bytes == 1)
        *element = (char)word;
    else
        memcpy(element, bytes == 2 ? (const void *)&half : &word, (size_t)bytes);
}

/* LANES elements, `step` bytes apart. */
INLINE patterns read_lanes(const char *first, int64_t step, int bytes)
{
    patterns stored = {0};
    if (step == 4 && bytes == 4) {
        memcpy(&stored, first, sizeof stored);
        return stored;
    }
    if (step == 2 && bytes == 2) {
        halves packed;
        memcpy(&packed, first, sizeof packed);
        return __builtin_convertvector(packed, patterns);
    }
    UNROLL
    for (int i = 0; i < LANES; i++)
        stored[i] = read_element(first + i * step, bytes);
    return stored;
}

INLINE void write_lanes(char *first, int64_t step, patterns stored, int bytes)
{
    if (step == 4 && bytes == 4) {
        memcpy(first, &stored, sizeof stored);
        return;
    }
    if (step == 2 && bytes == 2) {
        const halves packed = __builtin_convertvector(stored, halves);
        memcpy(first, &packed, sizeof packed);
        return;
    }
    UNROLL
    for (int i = 0; i < LANES; i++)
        write_element(first + i * step, stored[i], bytes);
}

struct row_block {
    int count;
    bool side_by_side; /* each row starts one element after the last */
    int64_t pitch;
    int64_t ahead; /* the bytes from a row to one that will soon be wanted */
    double *cells;
    char *start[ROW_BLOCK];
    double zero[ROW_BLOCK];
    struct fp8 fp8; /* if it is of one */
};

/* Where a run starts, in one row. */
struct place {
    char *element;
    double *cell;
    double zero;
    struct fp8 fp8;
};

INLINE struct place place_of(const struct row_block *block, int row, const struct run *run,
                             enum packing type)
{
    return (struct place){block->start[row] + run->offset * bytes_of(type),
                          block->cells + row * block->pitch + run->cell, block->zero[row],
                          block->fp8};
}

/* LANES cells from cell i of the run on, or just that one. */
INLINE void move_cells(struct place place, int64_t i, int64_t step, bool whole_vector,
                       enum packing type, bool loading)
{
    const int bytes = bytes_of(type);
    char *element = place.element + i * step * bytes;
    double *cell = place.cell + i;
    if (loading) {
        const patterns stored = whole_vector ? read_lanes(element, step * bytes, bytes)
                                             : (patterns){read_element(element, bytes)};
        const doubles x = decode(stored, type, place.zero, &place.fp8);
        if (whole_vector)
            store(cell, x);
        else
            *cell = x[0];
    } else if (whole_vector) {
        write_lanes(element, step * bytes, encode(load(cell), type, &place.fp8), bytes);
    } else {
        write_element(element, encode(splat(*cell), type, &place.fp8)[0], bytes);
    }
}

/* Rows are too short for the processor to learn to fetch ahead, so it is told. The address may lie
 * outside the tensor, which a prefetch allows and pointer arithmetic does not. */
INLINE void fetch_ahead(const char *element, int64_t ahead)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    __builtin_prefetch((const void *)((uintptr_t)element + (uintptr_t)ahead));
}

/* The last vector of a run overlaps the one before. */
INLINE void move_along(struct place place, int64_t count, int64_t step, int64_t ahead,
                       enum packing type, bool loading)
{
    const int64_t last = count - LANES;
    for (int64_t i = 0; i < last; i += 2 * (int64_t)LANES) {
        fetch_ahead(place.element + i * step * bytes_of(type), ahead);
        move_cells(place, i, step, true, type, loading);
        if (i + LANES >= last)
            break;
        move_cells(place, i + LANES, step, true, type, loading);
    }
    move_cells(place, last, step, true, type, loading);
}

/* Row by row, where that is the order of the tensor's memory. */
INLINE void move_rows(const struct row_block *block, const struct runs *runs, enum packing type,
                      bool loading)
{
    const struct run *const first = runs->run, *const end = first + runs->count;
    const int64_t ahead = block->ahead;
    for (int row = 0; row < block->count; row++) {
        const struct place origin = place_of(block, row, &(struct run){0}, type);
        for (const struct run *run = first; run < end; run++) {
            const struct place place = {origin.element + run->offset * bytes_of(type),
                                        origin.cell + run->cell, origin.zero, origin.fp8};
            const int64_t count = run->count, step = run->step;
            if (count < LANES)
                for (int64_t i = 0; i < count; i++)
                    move_cells(place, i, step, false, type, loading);
            else if (step == 1)
                move_along(place, count, 1, ahead, type, loading);
            else
                move_along(place, count, step, ahead, type, loading);
        }
    }
}

/* A few cells of all rows at a time, where neighbouring rows share cache lines. */
INLINE void move_columns(const struct row_block *block, const struct runs *runs, enum packing type,
                         bool loading)
{
    for (int r = 0; r < runs->count; r++) {
        const struct run run = runs->run[r];
        int i = 0;
        for (; i + LANES <= run.count; i += LANES)
            for (int row = 0; row < block->count; row++)
                move_cells(place_of(block, row, &run, type), i, run.step, true, type, loading);
        for (; i < run.count; i++)
            for (int row = 0; row < block->count; row++)
                move_cells(place_of(block, row, &run, type), i, run.step, false, type, loading);
    }
}

/* Stores neighbouring rows as one vector, since gathering cells is cheaper than scattering
 * elements. The rows lie side by side, and there are at least LANES. */
INLINE void store_across(const struct row_block *block, const struct runs *runs, enum packing type)
{
    const int64_t bytes = bytes_of(type), pitch = block->pitch, last = block->count - LANES;
    for (int r = 0; r < runs->count; r++) {
        const struct run run = runs->run[r];
        const struct place place = place_of(block, 0, &run, type);
        for (int64_t i = 0; i < run.count; i++) {
            char *element = place.element + i * run.step * bytes;
            fetch_ahead(element, block->count * bytes);
            for (int64_t next = 0; next < last + LANES; next += LANES) {
                const int64_t row = next < last ? next : last;
                doubles x = {0};
                UNROLL
                for (int lane = 0; lane < LANES; lane++)
                    x[lane] = place.cell[(row + lane) * pitch + i];
                write_lanes(element + row * bytes, bytes, encode(x, type, &place.fp8), (int)bytes);
            }
        }
    }
}

/* Element k of those that each 32-bit word holds. */
INLINE patterns part_of(patterns shared, int k, int bytes)
{
    const int place = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 / bytes - 1 - k : k;
    return shared >> (8 * bytes * place) & UINT32_MAX >> (32 - 8 * bytes);
}

/* Loads as many rows as share a 32-bit word from one gathering of words. The rows lie side by side,
 * and there are at least that many. */
INLINE void load_across(const struct row_block *block, const struct runs *runs, enum packing type)
{
    const int bytes = bytes_of(type), sharing = 4 / bytes, last = block->count - sharing;
    const int64_t pitch = block->pitch;
    for (int r = 0; r < runs->count; r++) {
        const struct run run = runs->run[r];
        const struct place place = place_of(block, 0, &run, type);
        if (run.count < LANES) {
            move_columns(block, &(struct runs){.run = runs->run + r, .count = 1}, type, true);
            continue;
        }
        for (int64_t from = 0; from < run.count; from += LANES) {
            const int64_t i = from + LANES < run.count ? from : run.count - LANES;
            for (int next = 0; next < block->count; next += sharing) {
                const int64_t row = next < last ? next : last;
                const patterns shared =
                    read_lanes(place.element + (i * run.step + row) * bytes, run.step * bytes, 4);
                UNROLL
                for (int k = 0; k < sharing; k++)
                    store(
                        place.cell + (row + k) * pitch + i,
                        decode(part_of(shared, k, bytes), type, block->zero[row + k], &place.fp8));
            }
        }
    }
}

INLINE void move_typed(const struct row_block *block, const struct runs *runs, bool by_columns,
                       enum packing type, bool loading)
{
    if (by_columns && !loading && block->side_by_side && block->count >= LANES)
        store_across(block, runs, type);
    else if (by_columns && loading && block->side_by_side && bytes_of(type) < 4 &&
             block->count * bytes_of(type) >= 4)
        load_across(block, runs, type);
    else if (by_columns)
        move_columns(block, runs, type, loading);
    else
        move_rows(block, runs, type, loading);
}

/* Any dtype, by its row. The 64-bit indices of a pooling are many, and are stored without a call.
 */
static void move_elements(const struct row_block *block, const struct runs *runs,
                          const struct dtype *type, bool loading)
{
    for (int row = 0; row < block->count; row++) {
        for (int r = 0; r < runs->count; r++) {
            const struct run run = runs->run[r];
            double *cells = block->cells + row * block->pitch + run.cell;
            for (int i = 0; i < run.count; i++) {
                char *element = block->start[row] + (run.offset + i * run.step) * type->bytes;
                if (loading)
                    cells[i] = dtype_load(type, element) - block->zero[row];
                else if (type->id == REFOPS_I64)
                    memcpy(element, &(int64_t){(int64_t)cells[i]}, sizeof(int64_t));
                else
                    dtype_store(type, element, cells[i]);
            }
        }
    }
}

INLINE void move_block(const struct row_block *block, const struct runs *runs, bool by_columns,
                       const struct dtype *type, bool loading)
{
    switch (type->id) {
    case REFOPS_F32: move_typed(block, runs, by_columns, PACK_F32, loading); break;
    case REFOPS_F16: move_typed(block, runs, by_columns, PACK_F16, loading); break;
    case REFOPS_BF16: move_typed(block, runs, by_columns, PACK_BF16, loading); break;
    case REFOPS_F8E4M3:
    case REFOPS_F8E5M2:
    case REFOPS_F8E4M3FNUZ:
    case REFOPS_F8E5M2FNUZ: move_typed(block, runs, by_columns, PACK_FP8, loading); break;
    case REFOPS_I32: move_typed(block, runs, by_columns, PACK_I32, loading); break;
    case REFOPS_I16: move_typed(block, runs, by_columns, PACK_I16, loading); break;
    case REFOPS_I8:
    case REFOPS_U8: /* they are stored alike */
        if (loading && type->id == REFOPS_I8)
            move_typed(block, runs, by_columns, PACK_I8, loading);
        else
            move_typed(block, runs, by_columns, PACK_U8, loading);
        break;
    default: move_elements(block, runs, type, loading); break;
    }
}

static void find_rows(struct row_block *block, const struct rows *rows, int first,
                      const double *cells)
{
    const struct view *view = rows->view;
    block->count = rows->count - first < ROW_BLOCK ? rows->count - first : ROW_BLOCK;
    block->side_by_side = view->stride[rows->axis] == 1;
    block->pitch = rows->pitch;
    block->fp8 = dtype_is_fp8(view->type) ? fp8_of(view->type) : (struct fp8){0};
    block->ahead = view->stride[rows->axis] * view->type->bytes * (2 + CELLS_AHEAD / rows->pitch);
    block->cells = (double *)cells + first * block->pitch;
    for (int row = 0; row < block->count; row++) {
        const int64_t coordinate = rows->first + first + row;
        block->start[row] =
            (char *)view->data + axis_offset(view, rows->axis, coordinate) * view->type->bytes;
        block->zero[row] = view_zero(view, coordinate);
    }
}

static bool rows_interleave(const struct rows *rows)
{
    const struct runs *runs = rows->runs;
    return rows->count > 1 && runs->count > 0 &&
           axis_distance(rows->view, rows->axis) < llabs(runs->run[runs->count / 2].step);
}

static void fill_cells(double *cells, int count, double value)
{
    for (int64_t i = 0; i < count; i += LANES)
        store(cells + i, splat(value));
}

static void load_rows(const struct rows *rows, double *cells, double absent)
{
    const struct runs *runs = rows->runs;
    int covered = 0; /* the cells before the first gap */
    for (int r = 0; r < runs->count && runs->run[r].cell == covered; r++)
        covered += runs->run[r].count;
    covered -= covered % LANES;

    if (dtype_is_packed(rows->view->type)) {
        for (int64_t row = 0; row < rows->count; row++)
            fill_cells(cells + row * rows->pitch + covered, rows->pitch - covered, absent);
        nibbles_load(rows, cells);
        return;
    }
    const bool by_columns = rows_interleave(rows);
    for (int first = 0; first < rows->count; first += ROW_BLOCK) {
        struct row_block block;
        find_rows(&block, rows, first, cells);
        for (int row = 0; row < block.count; row++)
            fill_cells(block.cells + row * block.pitch + covered, rows->pitch - covered, absent);
        move_block(&block, runs, by_columns, rows->view->type, true);
    }
}

static void store_rows(const struct rows *rows, const double *cells)
{
    if (dtype_is_packed(rows->view->type)) {
        nibbles_store(rows, cells);
        return;
    }
    const bool by_columns = rows_interleave(rows);
    for (int first = 0; first < rows->count; first += ROW_BLOCK) {
        struct row_block block;
        find_rows(&block, rows, first, cells);
        move_block(&block, rows->runs, by_columns, rows->view->type, false);
    }
}

#endif
