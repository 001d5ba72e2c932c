#include "diagnose/region.h"

#include "core/integer.h"

static bool leaves_image(const refops_axis *axis, int64_t first, int64_t last)
{
    return axis_input(axis, first, 0) < 0 ||
           axis_input(axis, last, axis_window(axis, last).taps - 1) >= axis->input;
}

bool line_is_at_border(const struct problem *problem, int axis, int64_t line)
{
    const refops_axis *const conv[] = {&problem->conv.d, &problem->conv.h, &problem->conv.w};
    const refops_axis *const pool[] = {&problem->pool.d, &problem->pool.h, &problem->pool.w};
    const int i = axis - AXIS_D;
    if (axis < AXIS_D || axis > AXIS_W || problem->op->output != ROLE_DST ||
        problem->op->direction != CONV_FORWARD || chain_pools(&problem->chain))
        return false;
    int64_t first = line, last = line;
    if (problem->op->pools) {
        if (leaves_image(pool[i], first, last))
            return true;
        last = axis_input(pool[i], first, pool[i]->taps - 1);
        first = axis_input(pool[i], first, 0);
    }
    return problem->op->convolves && leaves_image(conv[i], first, last);
}

bool is_at_border(const struct problem *problem, const int64_t *at)
{
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        if (line_is_at_border(problem, axis, at[axis]))
            return true;
    return false;
}

static bool is_pixel_read(const refops_axis *axis, int64_t pixel)
{
    /* The windows that span it, nearest first. Their taps repeat after `dilation` of them. */
    if (axis_is_uneven(axis)) /* adaptive windows leave no pixel out */
        return true;
    const int64_t place = pixel + axis->pad_begin, span = (axis->taps - 1) * axis->dilation;
    const int64_t last = min64(place / axis->stride, axis->output - 1);
    for (int64_t o = last; o >= 0 && o > last - axis->dilation && place - o * axis->stride <= span;
         o--)
        if ((place - o * axis->stride) % axis->dilation == 0)
            return true;
    return false;
}

static bool is_tap_used(const refops_axis *axis, int64_t place)
{
    const int64_t first = max64(-floor_div(axis_input(axis, 0, place), axis->stride), 0);
    return first < axis->output && axis_input(axis, first, place) < axis->input;
}

bool line_is_reached(const struct problem *problem, int axis, int64_t line)
{
    const refops_axis *const conv[] = {&problem->conv.d, &problem->conv.h, &problem->conv.w};
    const refops_axis *const pool[] = {&problem->pool.d, &problem->pool.h, &problem->pool.w};
    /* Padding that repeats pixels leads to them too. */
    if (axis < AXIS_D || axis > AXIS_W || problem->op->convolves == problem->op->pools ||
        problem->conv.params.pad_mode != REFOPS_PAD_ZEROS)
        return true;
    const int i = axis - AXIS_D;
    const refops_axis *geometry = problem->op->convolves ? conv[i] : pool[i];
    if (problem->op->output == ROLE_SRC_GRAD || problem->conv.transposed)
        return is_pixel_read(geometry, line);
    if (problem->op->output == ROLE_FILTER_GRAD)
        return is_tap_used(geometry, conv_place(&problem->conv, geometry, line));
    return axis_taps_in_image(geometry, line) > 0;
}

bool is_reached(const struct problem *problem, const int64_t *at)
{
    for (int axis = AXIS_D; axis <= AXIS_W; axis++)
        if (!line_is_reached(problem, axis, at[axis]))
            return false;
    return true;
}

/* The bands from end[i][0] to end[i][1] on each axis. */
struct bounds {
    int end[3][2];
};

/* How many elements it has; -1 if one is wrong. */
static int64_t right_elements(const struct bands *bands, const struct bounds *box)
{
    int64_t count = 0;
    for (int d = box->end[0][0]; d <= box->end[0][1]; d++)
        for (int h = box->end[1][0]; h <= box->end[1][1]; h++)
            for (int w = box->end[2][0]; w <= box->end[2][1]; w++) {
                if (bands->has_wrong[d][h][w])
                    return -1;
                count += bands->elements[d][h][w];
            }
    return count;
}

/* Grows a box of right elements from the middle, a side at a time. The edges are what is left. */
struct edges edges_find(const struct bands *bands, const struct shape *dims)
{
    struct edges edges = {0};
    struct bounds box;
    int last[3];
    for (int i = 0; i < 3; i++) {
        last[i] = (int)min64(dims->size[AXIS_D + i], BANDS) - 1;
        box.end[i][0] = box.end[i][1] = last[i] / 2;
    }
    if (right_elements(bands, &box) < 0)
        return edges;
    for (int step = 0; step < 6 * EDGE_DEPTH; step++) {
        const int i = step / 2 % 3, side = step % 2;
        struct bounds grown = box;
        grown.end[i][side] += side ? 1 : -1;
        if (grown.end[i][0] >= 0 && grown.end[i][1] <= last[i] &&
            right_elements(bands, &grown) >= 0)
            box = grown;
    }
    for (int i = 0; i < 3; i++) {
        edges.depth[i][0] = box.end[i][0];
        edges.depth[i][1] = last[i] - box.end[i][1];
        edges.count += (edges.depth[i][0] > 0) + (edges.depth[i][1] > 0);
    }
    for (int d = 0; d <= last[0]; d++)
        for (int h = 0; h <= last[1]; h++)
            for (int w = 0; w <= last[2]; w++)
                edges.elements += bands->elements[d][h][w];
    edges.elements -= right_elements(bands, &box);
    return edges;
}

bool edges_hold(const struct edges *edges, const struct shape *dims, const int64_t *at)
{
    for (int i = 0; i < 3; i++)
        if (at[AXIS_D + i] < edges->depth[i][0] ||
            at[AXIS_D + i] >= dims->size[AXIS_D + i] - edges->depth[i][1])
            return true;
    return false;
}
