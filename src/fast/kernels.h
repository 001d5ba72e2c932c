/* The vector code of one instruction set. It is written once, in simd/, and compiled for each.
 *
 * Kernels work on rows of doubles, whole vectors at a time: they may read and write up to
 * ROW_SLACK - 1 cells past a row's count. */
#ifndef REFOPS_FAST_KERNELS_H
#define REFOPS_FAST_KERNELS_H

#include "elemwise/quantised.h"
#include "fast/draws.h"
#include "fast/judge_kernels.h"
#include "fast/product.h"
#include "fast/runs.h"
#include "numeric/activation.h"
#include "numeric/scales.h"
#include "numeric/store.h"
#include "verdict/screen.h"

/* What `operands` and `ftz` let a kernel do to the values of one tensor (operand_range). */
struct reading {
    const struct format *operands; /* may be NULL */
    double flush_below;            /* 0 without ftz */
};

static inline bool reading_is_exact(const struct reading *reading)
{
    return !reading->operands && reading->flush_below == 0;
}

/* Of the finite cells that are not zero: their largest and least size, and the largest power of
 * two that divides them all. */
struct extremes {
    double largest, least, unit;
};

/* Of a sum's finite terms: at least the sum of their sizes, and at most their unit q. */
struct term_bounds {
    double size, unit;
};

enum mapping {
    MAP_SIZE,        /* |x| */
    MAP_UNIT,        /* lowest_bit(x); infinite for 0 */
    MAP_UNCERTAINTY, /* dx */
    MAP_WIDENED,     /* |x| + dx */
    /* With lx, the most that the low part of x can be under tf32x3. */
    MAP_HAS_LOW,     /* 1 or 0 */
    MAP_LOW,         /* lx */
    MAP_FOUR_LOWS,   /* 4 lx */
    MAP_SIZE_AND_LOW /* |x| + lx */
};

/* Stands for padding in split_products. No dtype holds it. */
#define ABSENT_OPERAND 0x1p200
enum { MOST_SPLIT_TERMS = 1024, MOST_PIECES = 32 };

/* The finite products exactly: those of each sign add up to the pieces of that sign. */
struct split_products {
    double pieces[MOST_PIECES];
    int piece_count;
    double terms, unit; /* n and q */
    bool all_finite;    /* false if some operand is not */
};

/* A window's cells: tap t of column c is plane[cells[t] + c]. */
struct taps {
    const double *plane;
    const int *cells;
    const double *labels; /* one number per tap, where a kernel says that it uses them */
    int count, columns;
    bool continues;
    /* For sum_taps. If not 0, tap t of column c is plane[c * line_pitch + t] instead, and zeros
     * follow each column's last. */
    int line_pitch;
    /* For sum_taps without a selection, and NULL together otherwise: a tap counts
     * common[c] / divisors[cells[t] + c] times, a whole number below 2^19. */
    const double *divisors, *common;
};

/* A tap counts only where keys[cells[t] + c] is wanted[c], or else is the tap's label.
 * A key that is NaN makes the total NaN. */
struct selection {
    const double *keys, *wanted;
};

/* Rows of the facts of sums, computed in double. All but `totals` may be NULL. */
struct sum_rows {
    double *totals;
    double *sizes;  /* the sum of |t| */
    double *counts; /* n, which an interval needs whenever it needs `sizes` */
    double *units;  /* q */
    double *errors; /* D; NULL means 0 */
};

/* The greatest tap, or NaN if it is in doubt; and the labels of the first and last that are. */
struct maximum_rows {
    double *values, *first, *last; /* the labels may be NULL together */
    double
        *seconds; /* the greatest but one, which may be equal; only with labels, and may be NULL */
};

/* What is known of a row of sums. */
struct sums {
    struct sum_rows rows;      /* without the addends */
    struct term_bounds bounds; /* stand in for rows that are NULL */
    double depth;              /* no term went through more additions than this */
    double most_terms;
    double bias;
    double bias_error;       /* what it adds to D */
    const double *residuals; /* may be NULL, like the next two */
    struct reading residual_reading;
    double alignment; /* at least the A of each sum */
    const double *transform_errors;
    const double *divisors; /* of averages; below 2^24, or 2^19 for integers; or NaN */
    bool is_scaled;         /* by scale_products */
    bool zeros_are_exact;   /* a total of 0 is S, though others may not be */
};

/* A row of one stage's results. NaN means "in doubt", whether or not the result is NaN, and
 * lo > hi means unjudged. Zeros in lo and hi are +0. */
struct result_row {
    double *value;
    double *lo, *hi; /* NULL if only values are wanted */
    int count;
};

/* How a stage rounds. */
struct narrowing {
    const struct numerics *numerics;
    const struct dtype *type;
    bool carry; /* lo and hi are to be those of result.carried, not of result.stored */
};

/* The real scaling of an integer sum (requantise.c). */
struct scaling {
    const refops_quant *quant;
    struct act act;
    double scale; /* src_scale * filter_scale */
    double bias;
    const struct dtype *sums;
};

/* x * (high * 2^16 + low) / 2^(16 + bits) with ties up, and that / 2^last_bits with ties away,
 * where x = (cell + bias) * factor. The result is in doubt unless |x| and its own size are below
 * these. */
struct fixed_scaling {
    double bias, factor, high, low;
    int bits, last_bits;
    double x_limit, y_limit;
};

/* The real addition of a quantised elemwise (quantised.h). */
struct real_addition {
    struct addition_steps steps;
    double a_zero, b_zero;
    double a_scale, b_scale; /* the second has the sign of its term */
    bool is_exact;           /* v is never rounded */
    const refops_quant *to_dst;
    struct act act;
};

struct kernels {
    const char *name;
    const struct draw_kernels *draws;

    /* Cells that no run covers are set to `absent`, up to the pitch. Zero points are taken off. */
    void (*load_rows)(const struct rows *rows, double *cells, double absent);
    /* The cells hold values of the view's dtype; a NaN must be NAN. */
    void (*store_rows)(const struct rows *rows, const double *cells);

    void (*multiply)(const struct product *product);
    void (*correlate)(const struct product *product);
    /* multiply for one row, with the sizes and counts of its sums in the same pass. `counts` may be
     * NULL. */
    void (*multiply_sized)(const struct product *product, double *sizes, double *counts);
    /* As math=sequential adds: term order[0] first, and on from `out` if the product continues. */
    void (*multiply_in_order)(const struct product *product, const int *order,
                              const struct numerics *numerics);
    /* For a product of floats. `to` is as large and as aligned as `cells`, or is `cells`. */
    void (*pack_floats)(const double *cells, int count, void *to);
    /* For a product of pairs. In each segment of 2 * half cells, cell i goes with cell half + i.
     * Returns whether all fit, and up to a vector of the cells that follow. */
    bool (*pack_pairs)(const double *cells, int segments, int half, struct pairing how,
                       int32_t *to);
    /* The same for correlate. `to` is as for pack_floats. */
    bool (*pack_shorts)(const double *cells, int count, struct pairing how, void *to);
    /* No int16 of these two is INT16_MIN. The first returns whether all fit. */
    bool (*pack_quads)(const void *pairs, const struct folding *how, void *to);
    void (*drop_signs)(int32_t *pairs, int count);
    /* For products of bytes: marks for what is not zero, or the exponents
     * of the lowest bits. `count` is a pitch, and `to` is as for pack_floats. */
    void (*pack_marks)(const double *cells, int count, void *to);
    void (*pack_exponents)(const double *cells, int count, void *to);
    bool pairs_are_quick; /* quicker than floats, and not only than doubles */

    /* Without `fine`, only the largest is found. */
    struct extremes (*survey)(const double *cells, int count, bool fine);
    /* Bounds the terms row[k] * x, given each x's largest size and its unit. `units` may be NULL.
     * The size is not finite if the row is not. */
    struct term_bounds (*weigh)(const double *row, const double *largest, const double *units,
                                int count);
    /* For MAP_UNCERTAINTY and MAP_HAS_LOW, returns the sum of what it wrote. */
    double (*map)(enum mapping mapping, const struct reading *reading, const double *from,
                  double *to, int count);
    int (*count_nonzeros)(const double *cells, int count);
    /* Lists the labels of the cells that are zero, and returns how many. */
    int (*list_zeros)(const double *cells, int count, const int *labels, int *list);
    /* Overwrites `scratch`. */
    void (*split_products)(const double *x, const double *w, int count, double *scratch,
                           struct split_products *split);

    /* `selection` may be NULL; so may `reading` and the errors together. Without a row of counts
     * the units are only bounds, which serve for values but not for intervals. */
    void (*sum_taps)(const struct taps *taps, const struct selection *selection,
                     const struct reading *reading, const struct sum_rows *rows);
    /* Of equal taps the value is the first's, or the last's if `last_wins`. */
    void (*max_taps)(const struct taps *taps, bool last_wins, const struct maximum_rows *rows);

    /* The stages. Each gives the bytes of the function named, or leaves the result in doubt. */

    /* sum_scaled_facts, for `count` sums. It makes `sums` those of the scaled terms, whose rows
     * are in `room`. A total that it leaves NaN is in doubt. */
    void (*scale_products)(struct sums *sums, const struct sum_scale *scale,
                           const struct numerics *numerics, bool intervals,
                           const struct sum_rows *room, int count);
    /* sum_result; for an integer dtype, the total narrowed. False if it surely left no doubt. */
    bool (*finish_sums)(const struct sums *sums, const struct narrowing *how,
                        const struct result_row *results);
    /* scale_real, for sums that are exact. It neither saturates nor adds the zero point. */
    void (*scale_sums)(const double *totals, const struct scaling *scaling,
                       const struct numerics *numerics, const struct result_row *results);
    /* scale_fixed_point or scale_wide_sum, which likewise stop at y. */
    void (*scale_fixed)(const double *totals, const struct fixed_scaling *scaling,
                        const struct result_row *results);
    /* These take a from the results' values. The first gives (a - a_zero) (b - b_zero) there; the
     * others give add_in_fixed_point's and add_reals's y. `scalings` are of a, b and their sum. */
    void (*multiply_centred)(const double *b, double a_zero, double b_zero,
                             const struct result_row *results);
    void (*add_fixed)(const double *b, double sign, const struct fixed_scaling *scalings,
                      const struct result_row *results);
    void (*add_real)(const double *b, const struct real_addition *addition,
                     const struct numerics *numerics, const struct result_row *results);
    /* For prelu. The first keeps a where it is above its zero point, and elsewhere puts
     * (a - a_zero) (b - b_zero) in b; the other of the two becomes NaN. The second gives a the
     * results of b where its own value is NaN. */
    void (*split_at_zero)(double a_zero, double b_zero, const struct result_row *a, double *b);
    void (*fill_doubts)(const struct result_row *a, const struct result_row *b);
    /* operand_range, of the values. */
    void (*read)(const struct reading *reading, const struct result_row *results);
    /* A function of two arguments that has no `then`, before result_narrow. The result replaces
     * `a`. */
    void (*combine)(refops_fn fn, const struct narrowing *how, const struct result_row *a,
                    const struct result_row *b);
    /* For a later stage. `admit` leaves in doubt all but finite numbers in finite intervals; `hold`
     * is elemwise_constant; `combine_after` admits a, combines any intervals, and narrows. */
    void (*admit)(const struct result_row *results);
    void (*hold)(const struct narrowing *how, const struct result_row *results);
    void (*combine_after)(refops_fn fn, const struct narrowing *how, const struct result_row *a,
                          const struct result_row *b);
    /* The same for add, sub or mul, where everything is read exactly, `acc` is f32, and b is one
     * number. It returns false, and changes nothing, if a size or `round` is out of the ordinary.
     */
    bool (*combine_number)(refops_fn fn, double b, const struct narrowing *how,
                           const struct result_row *a);
    /* result_narrow */
    void (*narrow)(const struct narrowing *how, const struct result_row *results);
    /* result_activate, for all but identity and relu. It takes carried ends. */
    void (*activate)(struct act act, const struct narrowing *how, const struct result_row *results);
    /* min(max(x, least), most) + offset. An offset of -0 keeps the sign of a zero. */
    void (*clamp)(double least, double most, double offset, const struct result_row *results);

    /* store_result. Unlike the stages it takes settled results with carried ends, as range_encode
     * gives them, and leaves none in doubt. */
    void (*store)(const struct store *store, const struct result_row *results);

    /* The first column from `column` on whose result is in doubt, or the count. */
    int (*find_doubt)(const struct result_row *results, int column);

    /* Each adds one block of terms to the gauges of a tile's rows or columns. The last is for
     * correlate, whose columns are the product's terms. */
    void (*gauge_rows)(const double *left, int pitch, int rows, int count, bool continues,
                       struct row_gauge *gauges);
    void (*gauge_columns)(const struct gauged_planes *block, double *scratch);
    void (*gauge_terms)(const struct product *product);

    /* These count the numbers in `got` that are plainly right, and list the other columns. The
     * first takes settled results, screens what it counts unless `screen` is NULL, and returns the
     * length of its list. */
    int (*compare)(const struct result_row *results, const double *got, const struct comparing *how,
                   struct output_verdict *counts, struct screen *screen, int *columns);
    struct acceptance (*accept_sums)(const struct bounded_sums *sums, const double *got,
                                     int *columns);
    /* The sums have sizes, and no addend that a kernel may add after narrowing. */
    struct acceptance (*accept_values)(const struct sums *sums, const struct numerics *numerics,
                                       const struct narrow_output *output, const double *got,
                                       int count, int *columns);
};

/* Each is NULL if it is not built for this architecture, or the processor lacks it. */
const struct kernels *kernels_avx512(void);
const struct kernels *kernels_avx2(void);
const struct kernels *kernels_neon(void);
const struct kernels *kernels_portable(void);

#endif
