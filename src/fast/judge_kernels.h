/* What the vector code needs in order to judge rows of a kernel's results. */
#ifndef REFOPS_FAST_JUDGE_KERNELS_H
#define REFOPS_FAST_JUDGE_KERNELS_H

#include "core/dtype.h"

#include <stdbool.h>

/* Stands in a row of a kernel's results where a column is no output. No dtype holds it. */
#define ABSENT_RESULT 0x1p200

struct comparing {
    bool bits;
    bool only_single;    /* not every number of an interval is legal */
    double least_excess; /* of a suspect that is worth keeping */
};

/* Gauges bound a sum's A from both sides without a second convolution. With a = |x| and b = |w|,
 * any floor f >= 0 gives b >= f - max(f - b, 0). So by Cauchy and Schwarz,
 *
 *     f * sum a - |x| * |max(f - b, 0)|  <=  A  <=  |x| * |w|
 *
 * in Euclidean norms. Each factor there belongs to a row alone or to a column alone. On normal data
 * the lower bound is a third of A. */
struct row_gauge {
    double floor;      /* f: half the mean of the first block's b */
    double shortfalls; /* the sum of max(f - b, 0)^2 */
    double squares;    /* of w */
    double zeros;      /* how many w are */
};

/* Rows of the sums of |x|, of x^2 and of [x != 0]. */
enum { GAUGE_SIZES, GAUGE_SQUARES, GAUGE_COUNTS, GAUGE_COUNT };

/* A block's planes, of which tap t of channel k gives column c the cell
 * planes[k * plane_pitch + tap_cells[t] + c]. */
struct gauged_planes {
    const double *planes;
    const int *tap_cells;
    int channels, taps, plane_pitch, columns;
    double *out; /* GAUGE_COUNT rows */
    int out_pitch;
    bool continues;
};

/* A row of f32 sums, known only by their totals and by bounds. In column c,
 *
 *     floor * sizes[c] - shortfall * norms[c]  <=  A  <=  norm * norms[c]
 *     counts[c] - zeros  <=  n  <=  most_terms
 *
 * where A and the least n are without the addends. A is of the scaled terms, and so S is `scale`
 * times the total.
 * D is at most `loss` times the sum of A and the addends' sizes. */
struct bounded_sums {
    const double *totals, *residuals; /* `residuals` may be NULL */
    const double *sizes, *norms, *counts;
    double floor, shortfall, norm, zeros;
    double bias, scale, loss;
    double depth, most_terms;
    double least, most; /* of the clamp that follows; may be infinite */
    double share; /* of an interval's width, within which no error is a suspect's; at most 1 */
    int count;
};

/* How sums become an output of 16 bits or fewer, to nearest. On the way an end may be rounded to
 * f32, and scaled inexactly, which moves it outward by at most the slack times its size. */
struct narrow_output {
    struct format format;
    double factor; /* 1 / dst_scale */
    double slack;
    bool has_relu;
    bool lacks_counts; /* the sums have 0 for each */
    bool is_screened;  /* the own-data rule wants to see every result but the value */
};

/* The rest of a row is in doubt. */
struct acceptance {
    int single, open; /* those accepted, by their interval */
    int doubts;
    int for_units; /* of the doubts, those that a row of units may settle */
};

#endif
