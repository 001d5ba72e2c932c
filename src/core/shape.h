/* Lists of sizes, and walking through their coordinates. */
#ifndef REFOPS_CORE_SHAPE_H
#define REFOPS_CORE_SHAPE_H

#include "refops/types.h"

#include <stdbool.h>

/* No tensor has more elements, or spans more, so offsets and byte counts cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 48)

struct shape {
    int rank;
    int64_t size[REFOPS_MAX_RANK];
};

struct shape_text {
    char text[REFOPS_MAX_RANK * 21 + 1];
};

/* "1x3x224x224", or "scalar". Use as shape_text(&shape).text inside one expression. */
struct shape_text shape_text(const struct shape *shape);

/* The product of the sizes, or INT64_MAX if that overflows. */
int64_t shape_count(const struct shape *shape);

bool shape_equal(const struct shape *a, const struct shape *b);

/* Steps `at` in row-major order. After the last element it returns false, with `at` all 0. */
bool shape_next(const struct shape *shape, int64_t *at);

/* The coordinates of the element that is number `position` in row-major order. */
void shape_unravel(const struct shape *shape, int64_t position, int64_t *at);

#endif
