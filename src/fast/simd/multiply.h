/* The matrix products, where nearly all of a convolution's time goes. */
#ifndef REFOPS_FAST_SIMD_MULTIPLY_H
#define REFOPS_FAST_SIMD_MULTIPLY_H

#include "fast/simd/totals.h"

INLINE void add_terms(struct totals total[][MOST_VECTORS], const char *const *left, int64_t k,
                      const char *right, int rows, int vectors, enum arithmetic arithmetic)
{
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            accumulate(&total[r][v], splat_operand(left[r], k, arithmetic),
                       load_operands(right + v * BYTE_LANES), arithmetic);
    }
}

INLINE void put_sums(double *out, doubles sums, bool continues, enum arithmetic arithmetic)
{
    store(out, continues ? merge(sums, load(out), arithmetic) : sums);
}

/* Through memory, where any bytes can be widened. */
INLINE void put_bytes(const struct product *part, struct totals total[][MOST_VECTORS], int rows,
                      int vectors, enum arithmetic arithmetic)
{
    uint8_t bytes[BLOCK_ROWS][MOST_VECTORS * BYTE_LANES];
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            memcpy(bytes[r] + v * BYTE_LANES, &total[r][v].bytes, BYTE_LANES);
    }
    const int end = part->columns < vectors * BYTE_LANES ? part->columns : vectors * BYTE_LANES;
    const double unit = part->unit;
    const bool continues = part->continues;
    for (int64_t r = 0; r < rows; r++) {
        double *out = part->out + r * part->out_pitch;
        UNROLL_TWICE
        for (int64_t i = 0; i < end; i += LANES) {
            ints some = {0};
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                some[lane] = bytes[r][i + lane];
            put_sums(out + i, byte_sums(some, unit, arithmetic), continues, arithmetic);
        }
    }
}

/* `columns` are left in the row, and no vector of doubles is stored wholly past them. */
INLINE void put_row(double *out, const struct totals *totals, int vectors, int columns, double unit,
                    double addend, bool continues, enum arithmetic arithmetic)
{
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        if (!is_narrow(arithmetic)) {
            put_sums(out + v * LANES, totals[v].doubles, continues, arithmetic);
            continue;
        }
        put_sums(out + 2 * v * LANES, narrow_sums(&totals[v], false, unit, arithmetic) + addend,
                 continues, arithmetic);
        if (v + 1 < vectors || (2 * v + 1) * LANES < columns)
            put_sums(out + (2 * v + 1) * LANES,
                     narrow_sums(&totals[v], true, unit, arithmetic) + addend, continues,
                     arithmetic);
    }
}

/* `part` starts at the block's first row and column. Only a `stepped` block uses its cell_step. */
INLINE void multiply_block(const struct product *part, int rows, int vectors,
                           enum arithmetic arithmetic, bool stepped)
{
    const int64_t bytes = operand_bytes(arithmetic);
    const char *left[BLOCK_ROWS];
    struct totals total[BLOCK_ROWS][MOST_VECTORS];
    UNROLL
    for (int64_t r = 0; r < rows; r++) {
        left[r] = (const char *)part->left + r * part->left_pitch * bytes;
        UNROLL
        for (int64_t v = 0; v < vectors; v++)
            total[r][v] = no_totals(arithmetic);
    }
    const int64_t terms = part->terms;
    /* Looking each term up costs the main block a twentieth of its speed. */
    if (stepped) {
        const char *right = part->right;
        UNROLL_TWICE
        for (int64_t k = 0; k < terms; k++, right += part->cell_step * bytes)
            add_terms(total, left, k, right, rows, vectors, arithmetic);
    } else {
        UNROLL_TWICE
        for (int64_t k = 0; k < terms; k++)
            add_terms(total, left, k, (const char *)part->right + part->cells[k] * bytes, rows,
                      vectors, arithmetic);
    }
    double *out = part->out;
    const double unit = part->unit;
    if (is_of_bytes(arithmetic)) {
        put_bytes(part, total, rows, vectors, arithmetic);
    } else if (part->continues) {
        UNROLL
        for (int r = 0; r < rows; r++, out += part->out_pitch)
            put_row(out, total[r], vectors, part->columns, unit, addend_of(part, r, arithmetic),
                    true, arithmetic);
    } else {
        UNROLL
        for (int r = 0; r < rows; r++, out += part->out_pitch)
            put_row(out, total[r], vectors, part->columns, unit, addend_of(part, r, arithmetic),
                    false, arithmetic);
    }
}

INLINE void skip_rows(struct product *part, int rows, enum arithmetic arithmetic)
{
    part->left = (const char *)part->left + operand_bytes(arithmetic) * rows * part->left_pitch;
    part->out += (int64_t)rows * part->out_pitch;
    if (arithmetic == SUM_OF_SHORT_QUADS && part->addends)
        part->addends += rows;
    part->rows -= rows;
}

INLINE void skip_vectors(struct product *part, int vectors, enum arithmetic arithmetic)
{
    part->right = (const char *)part->right + vectors * (int64_t)sizeof(doubles);
    part->out += (int64_t)vectors * width_of(arithmetic);
    part->columns -= vectors * width_of(arithmetic);
}

INLINE int vectors_left(const struct product *part, enum arithmetic arithmetic)
{
    return (part->columns + width_of(arithmetic) - 1) / width_of(arithmetic);
}

/* Each strip of columns stays in the first cache while all the rows pass over it. */
INLINE void multiply_strip(struct product part, int vectors, enum arithmetic arithmetic,
                           bool stepped)
{
    for (; part.rows >= BLOCK_ROWS; skip_rows(&part, BLOCK_ROWS, arithmetic))
        multiply_block(&part, BLOCK_ROWS, vectors, arithmetic, stepped);
    if (BLOCK_ROWS > 4 && part.rows >= 4)
        multiply_block(&part, 4, vectors, arithmetic, false);
}

/* The widest block fills every register. In a function of its own the compiler spills none. */
OUTLINE void double_strip(const struct product *part)
{
    multiply_strip(*part, BLOCK_VECTORS, SUM_OF_DOUBLES, false);
}

OUTLINE void float_strip(const struct product *part)
{
    multiply_strip(*part, BLOCK_VECTORS, SUM_OF_FLOATS, false);
}

OUTLINE void stepped_double_strip(const struct product *part)
{
    multiply_strip(*part, BLOCK_VECTORS, SUM_OF_DOUBLES, true);
}

OUTLINE void stepped_float_strip(const struct product *part)
{
    multiply_strip(*part, BLOCK_VECTORS, SUM_OF_FLOATS, true);
}

/* Each product needs a register, so this strip is narrower. */
OUTLINE void int_strip(const struct product *part)
{
    if (part->arithmetic == SUM_OF_PAIRS)
        multiply_strip(*part, 2, SUM_OF_PAIRS, false);
    else if (part->arithmetic == SUM_OF_QUADS)
        multiply_strip(*part, 2, SUM_OF_QUADS, false);
    else
        multiply_strip(*part, 2, SUM_OF_SHORT_QUADS, false);
}

INLINE void multiply_few_rows(struct product part, int rows, int vectors,
                              enum arithmetic arithmetic)
{
    for (; vectors_left(&part, arithmetic) >= vectors; skip_vectors(&part, vectors, arithmetic))
        multiply_block(&part, rows, vectors, arithmetic, false);
    for (; vectors_left(&part, arithmetic) >= 2; skip_vectors(&part, 2, arithmetic))
        multiply_block(&part, rows, 2, arithmetic, false);
    if (part.columns > 0)
        multiply_block(&part, rows, 1, arithmetic, false);
}

INLINE void multiply_sums(struct product whole, enum arithmetic arithmetic)
{
    for (struct product part = whole; whole.rows >= 4 && part.columns > 0;) {
        /* One vector alone would wait on its own results, so four go as two and two. */
        const int left = vectors_left(&part, arithmetic);
        const int most = left == 4 || is_of_ints(arithmetic) ? 2 : BLOCK_VECTORS;
        const int vectors = left < most ? left : most;
        if (vectors == 2 && is_of_ints(arithmetic))
            int_strip(&part);
        else if (vectors == BLOCK_VECTORS && arithmetic == SUM_OF_FLOATS)
            (part.cell_step ? stepped_float_strip : float_strip)(&part);
        else if (vectors == BLOCK_VECTORS)
            (part.cell_step ? stepped_double_strip : double_strip)(&part);
        else if (vectors == 2)
            multiply_strip(part, 2, arithmetic, false);
        else
            multiply_strip(part, 1, arithmetic, false);
        skip_vectors(&part, vectors, arithmetic);
    }
    skip_rows(&whole, whole.rows / 4 * 4, arithmetic);
    if (whole.rows >= 2) {
        multiply_few_rows(whole, 2, 4, arithmetic);
        skip_rows(&whole, 2, arithmetic);
    }
    if (whole.rows > 0)
        multiply_few_rows(whole, 1, MOST_VECTORS, arithmetic);
}

/* A product needs a register of its own here, so the blocks are smaller than those of sums. */
INLINE void multiply_in_bytes(struct product part, enum arithmetic arithmetic)
{
    enum { ROWS = BLOCK_ROWS / 2 };
    for (; part.rows >= ROWS; skip_rows(&part, ROWS, arithmetic))
        multiply_few_rows(part, ROWS, 4, arithmetic);
    for (; part.rows > 0; skip_rows(&part, 1, arithmetic))
        multiply_few_rows(part, 1, 4, arithmetic);
}

static void multiply(const struct product *product)
{
    if (product->arithmetic == SUM_OF_DOUBLES)
        multiply_sums(*product, SUM_OF_DOUBLES);
    else if (product->arithmetic == SUM_OF_FLOATS)
        multiply_sums(*product, SUM_OF_FLOATS);
    else if (product->arithmetic == SUM_OF_PAIRS)
        multiply_sums(*product, SUM_OF_PAIRS);
    else if (product->arithmetic == SUM_OF_QUADS)
        multiply_sums(*product, SUM_OF_QUADS);
    else if (product->arithmetic == SUM_OF_SHORT_QUADS)
        multiply_sums(*product, SUM_OF_SHORT_QUADS);
    else if (product->arithmetic == SUM_OF_MARKS)
        multiply_in_bytes(*product, SUM_OF_MARKS);
    else if (product->arithmetic == LEAST_OF_EXPONENTS)
        multiply_in_bytes(*product, LEAST_OF_EXPONENTS);
    else
        for (struct product part = *product; part.rows > 0; skip_rows(&part, 1, LEAST_OF_DOUBLES))
            multiply_few_rows(part, 1, MOST_VECTORS, LEAST_OF_DOUBLES);
}

#endif
