#include "diagnose/evidence.h"

#include "fast/element.h"

#include <math.h>
#include <string.h>

struct evidence evidence_of(const struct problem *problem, const struct expected *expected,
                            const struct actual *got, int output)
{
    struct evidence evidence = {.problem = problem, .got = &got->outputs[output]};
    if (expected) {
        const struct expected_output *kept = &expected->outputs[output];
        evidence.lo = &kept->lo;
        evidence.hi = &kept->hi;
        evidence.marks = kept->marks;
        evidence.dense = &kept->value;
    }
    return evidence;
}

static bool evidence_has_interval(const struct evidence *evidence)
{
    return evidence->lo && evidence->hi && view_present(evidence->lo);
}

struct range evidence_range(const struct evidence *evidence, const int64_t *at)
{
    if (evidence_has_interval(evidence))
        return stored_range_decode(evidence->lo->type, view_get(evidence->lo, at),
                                   view_get(evidence->hi, at));
    return fast_element(evidence->problem, evidence->got->role, at).stored;
}

bool evidence_is_at_hand(const struct evidence *evidence)
{
    return evidence->marks || evidence_has_interval(evidence);
}

enum mark evidence_mark(const struct evidence *evidence, const int64_t *at)
{
    if (evidence->marks)
        return mark_at(evidence->marks, view_offset(evidence->dense, at));
    const double got = view_get(evidence->got, at);
    const struct range range = evidence_range(evidence, at);
    const bool is_right = evidence->got->role != ROLE_INDEX || range_is_single(range)
                              ? range_accepts(range, got)
                              : pool_index_is_legal(&evidence->problem->pool, at, got);
    return is_right ? MARK_RIGHT : mark_of_wrong(evidence->got->type, range, got);
}

bool evidence_is_right(const struct evidence *evidence, const int64_t *at)
{
    return evidence_mark(evidence, at) == MARK_RIGHT;
}

bool evidence_is_unwritten(const struct evidence *evidence, const int64_t *at)
{
    const struct view *got = evidence->got, *before = evidence->before;
    /* A NaN that was read from a workspace may come through with the very bits of the junk. */
    return before && view_present(before) && before->type == got->type &&
           !isnan(view_get(before, at)) &&
           memcmp(view_address(got, at), view_address(before, at), (size_t)got->type->bytes) == 0;
}
