#include "core/shape.h"

#include "core/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct shape_text shape_text(const struct shape *shape)
{
    struct shape_text out = {"scalar"};
    size_t length = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   axis ? "x" : "", shape->size[axis]);
    return out;
}

int64_t shape_count(const struct shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count = saturating_mul(count, shape->size[axis]);
    return count;
}

bool shape_equal(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank && memcmp(a->size, b->size, (size_t)a->rank * sizeof *a->size) == 0;
}

bool shape_next(const struct shape *shape, int64_t *at)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (++at[axis] < shape->size[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}

void shape_unravel(const struct shape *shape, int64_t position, int64_t *at)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        at[axis] = position % shape->size[axis];
        position /= shape->size[axis];
    }
}
