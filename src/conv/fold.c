/* Padding that repeats pixels has a gradient too, which goes to the pixels that it repeats. */
#include "conv/conv.h"

#include "core/integer.h"
#include "numeric/interval.h"

#include <math.h>

/* No pad is longer than the image, unless it replicates. */
int64_t conv_next_copy(const struct conv *conv, const refops_axis *axis, int64_t i, int64_t after)
{
    const refops_pad_mode mode = conv->params.pad_mode;
    const int64_t size = axis->input, end = size + max64(axis->pad_end, 0);
    const int64_t candidates[] = {i,        -i,       2 * (size - 1) - i,
                                  i - size, i + size, max64(after + 1, -axis->pad_begin)};
    int64_t next = INT64_MAX;
    for (size_t k = 0; k < (mode == REFOPS_PAD_ZEROS ? 1 : COUNT_OF(candidates)); k++) {
        const int64_t cell = candidates[k];
        const bool is_there = cell == i || (cell >= -axis->pad_begin && cell < end);
        if (is_there && cell > after && pad_source(mode, cell, size) == i)
            next = min64(next, cell);
    }
    return next;
}

bool conv_pixel_is_repeated(const struct conv *conv, const int64_t *at)
{
    const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
    for (int i = 0; i < 3; i++) {
        const int64_t first = conv_next_copy(conv, axes[i], at[AXIS_D + i], INT64_MIN);
        if (conv_next_copy(conv, axes[i], at[AXIS_D + i], first) < INT64_MAX)
            return true;
    }
    return false;
}

int64_t conv_most_passes(const struct conv *conv)
{
    const refops_axis *const axes[] = {&conv->d, &conv->h, &conv->w};
    const refops_pad_mode mode = conv->params.pad_mode;
    int64_t passes = 1;
    for (int i = 0; i < 3 && conv->direction == CONV_BACKWARD_DATA && mode != REFOPS_PAD_ZEROS;
         i++) {
        const int64_t before = max64(axes[i]->pad_begin, 0), after = max64(axes[i]->pad_end, 0);
        const bool repeats = mode == REFOPS_PAD_REPLICATE || axes[i]->input == 1;
        passes =
            saturating_mul(passes, repeats ? 1 + before + after : 1 + (before > 0) + (after > 0));
    }
    return passes;
}

void conv_end_part(struct parts *parts, const struct sum *sum)
{
    const double total = exact_value(&sum->exact, &sum->rest, 1);
    parts->count += sum->facts.terms > parts->terms;
    parts->sizes += fabs(total - parts->total);
    parts->terms = sum->facts.terms;
    parts->total = total;
}

/* Frameworks store the gradient of the padded image, and then add up its cells in that dtype. So
 * each of m parts may be rounded m - 1 times before the last rounding. With u the error of one, and
 * F the sum of the parts' sizes, that adds to D
 *
 *     ((1 + u)^(m - 1) - 1) * (F + E + 2 m tiny) + 2 m tiny
 *
 * unless every sum of parts is a number of the dtype. */
double conv_stored_parts_error(const struct conv *conv, struct parts parts,
                               const struct sum_facts *facts)
{
    const struct numerics *numerics = &conv->numerics;
    const struct dtype *type = conv_output(conv)->type;
    const struct format *format = type->format;
    if (type->is_integer || format == &FORMAT_F32 || parts.count < 2)
        return 0;
    const double addends[] = {facts->bias, facts->residual};
    for (size_t i = 0; i < COUNT_OF(addends); i++) {
        parts.count += addends[i] != 0;
        parts.sizes += isfinite(addends[i]) ? fabs(addends[i]) : 0;
    }
    const struct error_bound bound = sum_error_bound(numerics, facts);
    const double tiny = numerics->ftz ? format->least_normal : format->least_subnormal;
    if (bound.collapses && facts->unit >= tiny && parts.sizes <= format->largest &&
        parts.sizes < 2 / format->eps * facts->unit)
        return 0;

    const double u = numerics->round == TOWARD_ZERO ? format->eps : format->eps / 2;
    const double underflow = 2 * (double)parts.count * tiny;
    const double size = parts.sizes + bound.error + underflow;
    double growth = 1;
    for (int64_t i = 1; i < parts.count; i++)
        growth *= 1 + u;
    return growth * size > format->largest ? INFINITY : (growth - 1) * size + underflow;
}

struct parts conv_fold_element(const struct conv *conv, struct sum *sum, int64_t n, int64_t c,
                               int64_t id, int64_t ih, int64_t iw)
{
    struct parts parts = {0};
    for (int64_t d = INT64_MIN; (d = conv_next_copy(conv, &conv->d, id, d)) < INT64_MAX;) {
        for (int64_t h = INT64_MIN; (h = conv_next_copy(conv, &conv->h, ih, h)) < INT64_MAX;) {
            for (int64_t w = INT64_MIN; (w = conv_next_copy(conv, &conv->w, iw, w)) < INT64_MAX;) {
                conv_backward_data_element(conv, sum, n, c, d, h, w);
                if (conv->params.pad_mode != REFOPS_PAD_ZEROS)
                    conv_end_part(&parts, sum);
                parts.passes++;
            }
        }
    }
    if (view_present(&conv->bias))
        sum_add_bias(sum, read_channel(&conv->bias, c));
    if (view_present(&conv->residual))
        sum_add_residual(sum, read_at(&conv->residual, n, c, id, ih, iw));
    return parts;
}
