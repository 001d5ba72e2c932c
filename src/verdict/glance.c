#include "verdict/glance.h"

#include "verdict/spread.h"

/* It ends calm after STRETCH open elements, and as many more for each rough one. So it misses a
 * result of which half are rough once in 60,000 times, and one with a quarter once in 90. */
enum { STRETCH = 16, ENOUGH_ROUGH = 4, MOST_TURNS = 256, FEWEST_ELEMENTS = 4097 };

static bool glance_applies(const struct problem *problem)
{
    const struct view *output = problem_output(problem);
    return output->type->format == &FORMAT_F32 && view_count(output) >= FEWEST_ELEMENTS &&
           !problem->op->pools && !problem->chain.count && !problem->numerics.operands;
}

bool glance_is_calm(const struct glance *glance)
{
    return glance->open >= STRETCH * (glance->rough + 1);
}

bool glance_next(struct glance *glance, const struct problem *problem, const struct view *got,
                 int64_t *at)
{
    if (!glance_applies(problem) || glance_is_calm(glance) || glance->rough == ENOUGH_ROUGH)
        return false;
    while (glance->turn < MOST_TURNS) {
        const int64_t turn = spread_turn(MOST_TURNS, glance->turn++);
        shape_unravel(&got->dims, spread_position(view_count(got), MOST_TURNS, turn), at);
        if (view_get(got, at) != 0) /* which relu gives, whatever the errors were */
            return true;
    }
    return false;
}

void glance_add(struct glance *glance, const struct screen *screen, double got, double value,
                struct range accepted)
{
    const double width = accepted.nan ? 0 : screen_width(value, accepted.lo, accepted.hi);
    glance->open += width > 0;
    glance->rough += width > 0 && screen_is_rough(screen, got, value, width);
}
