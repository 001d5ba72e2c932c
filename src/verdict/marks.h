/* Two bits for each element of an output, which tell a diagnosis where the errors are when no
 * interval was kept. They lie in the order of the dense output. */
#ifndef REFOPS_VERDICT_MARKS_H
#define REFOPS_VERDICT_MARKS_H

#include "core/dtype.h"
#include "numeric/range.h"

#include <math.h>

enum mark {
    MARK_RIGHT,
    MARK_WRONG,
    MARK_NEAR,    /* wrong by one step */
    MARK_LOST_NAN /* wrong where NaN would be right */
};

enum { MARKS_PER_WORD = 32 };

/* Whether `value` is the neighbour, in its dtype, of one in the range. */
static inline bool is_one_step_off(const struct dtype *type, struct range range, double value)
{
    if (!isfinite(value) || !(range.lo <= range.hi))
        return false;
    const double least = type->format ? type->format->least_subnormal : 1;
    const double part = type->format ? fabs(value) * type->format->eps : 0;
    const double step = part > least ? part : least;
    return value >= range.lo - step && value <= range.hi + step;
}

static inline enum mark mark_of_wrong(const struct dtype *type, struct range accepted, double got)
{
    if (accepted.nan)
        return MARK_LOST_NAN;
    return is_one_step_off(type, accepted, got) ? MARK_NEAR : MARK_WRONG;
}

/* The bits that the mark sets in marks[offset / MARKS_PER_WORD]. */
static inline uint64_t mark_bits(enum mark mark, int64_t offset)
{
    return (uint64_t)mark << 2 * ((uint64_t)offset % MARKS_PER_WORD);
}

static inline enum mark mark_at(const uint64_t *marks, int64_t offset)
{
    const uint64_t place = (uint64_t)offset;
    return (enum mark)(marks[place / MARKS_PER_WORD] >> 2 * (place % MARKS_PER_WORD) & 3);
}

#endif
