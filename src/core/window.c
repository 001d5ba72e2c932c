#include "core/window.h"

#include "core/error.h"
#include "core/integer.h"

#include <inttypes.h>

static refops_status check_numbers(const struct window_request *request, const refops_axis *axis,
                                   char letter, refops_error *error)
{
    const struct {
        const char *key;
        int64_t value, least;
    } numbers[] = {
        {request->taps_key, axis->taps, 1},
        {"stride", axis->stride, 1},
        {"dilation", axis->dilation, 1},
        {"pad", axis->pad_begin, 0},
        {"pad_end", axis->pad_end, -MAX_WINDOW_NUMBER},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value < numbers[i].least || numbers[i].value > MAX_WINDOW_NUMBER)
            return bad_input(
                error, "%s%s: %" PRId64 " on axis %c; it must be %" PRId64 " to 2^31 - 1",
                request->key_prefix, numbers[i].key, numbers[i].value, letter, numbers[i].least);
    if (request->padding != REFOPS_PAD_EXPLICIT && (axis->pad_begin || axis->pad_end))
        return bad_input(error, "%spad: 'same' chooses the padding itself; give no other",
                         request->key_prefix);
    if (request->ceil && axis->pad_end < 0)
        return bad_input(error,
                         "%spad_end: a negative one cuts the image, and %sceil=1 would read past "
                         "the cut; drop one of the two",
                         request->key_prefix, request->key_prefix);
    return REFOPS_OK;
}

int64_t axis_extent(const refops_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

void axis_pad_same(refops_axis *axis, refops_padding padding)
{
    const int64_t outputs = ceil_div(axis->input, axis->stride);
    const int64_t total = max64((outputs - 1) * axis->stride + axis_extent(axis) - axis->input, 0);
    axis->pad_begin = padding == REFOPS_PAD_SAME ? total / 2 : total - total / 2;
    axis->pad_end = total - axis->pad_begin;
}

int64_t axis_least_input(const refops_axis *axis)
{
    const int64_t last_start = saturating_mul(axis->output - 1, axis->stride);
    return min64(last_start, 2 * MAX_ELEMENTS) + axis_extent(axis) - axis->pad_begin -
           axis->pad_end;
}

int64_t axis_count_outputs(const refops_axis *axis, bool ceil)
{
    const int64_t room = axis->pad_begin + axis->input + axis->pad_end - axis_extent(axis);
    if (!ceil)
        return floor_div(room, axis->stride) + 1;
    /* A last window that would start past the image is dropped. */
    const int64_t last = ceil_div(room, axis->stride);
    return axis_input(axis, last, 0) >= axis->input ? last : last + 1;
}

static refops_status pad_if_same(const struct window_request *request, refops_axis *axis,
                                 char letter, refops_error *error)
{
    if (request->padding == REFOPS_PAD_EXPLICIT)
        return REFOPS_OK;
    axis_pad_same(axis, request->padding);
    if (axis->pad_begin + axis->pad_end > MAX_WINDOW_NUMBER)
        return bad_input(error, "%spad: 'same' needs more than 2^31 - 1 cells on axis %c",
                         request->key_prefix, letter);
    return REFOPS_OK;
}

static refops_status resolve_transposed_axis(const struct window_request *request,
                                             refops_axis *axis, int64_t out_pad, char letter,
                                             refops_error *error)
{
    const bool same = request->padding != REFOPS_PAD_EXPLICIT;
    if (same && out_pad)
        return bad_input(error,
                         "out_pad: 'same' makes dst stride times as long as src; give no out_pad");
    if (out_pad < 0 || out_pad >= max64(axis->stride, axis->dilation))
        return bad_input(error,
                         "out_pad: %" PRId64 " on axis %c; it must be at least 0, and less than "
                         "the stride or the dilation. A negative pad_end adds any number of cells",
                         out_pad, letter);
    axis->output = axis->input;
    axis->input =
        same ? saturating_mul(axis->output, axis->stride) : axis_least_input(axis) + out_pad;
    if (axis->input > MAX_ELEMENTS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "dst: axis %c is past the limit of 2^48 elements in a tensor", letter);
    if (axis->input < 1)
        return bad_input(
            error,
            "pad: it cuts %" PRId64 " cells off axis %c of dst, which has only %" PRId64
            "; in a transposed convolution, padding shortens the output",
            axis->pad_begin + axis->pad_end, letter, axis->input + axis->pad_begin + axis->pad_end);
    return pad_if_same(request, axis, letter, error);
}

static refops_status resolve_axis(const struct window_request *request, refops_axis *axis,
                                  char letter, refops_error *error)
{
    if (pad_if_same(request, axis, letter, error))
        return REFOPS_BAD_INPUT;
    axis->output = axis_count_outputs(axis, request->ceil);
    if (axis->output < 1)
        return bad_input(error,
                         "%s%s: it spans %" PRId64 " on axis %c, but the padded input has only "
                         "%" PRId64 "; shrink it or add %spad",
                         request->key_prefix, request->taps_key, axis_extent(axis), letter,
                         axis->pad_begin + axis->input + axis->pad_end, request->key_prefix);
    return REFOPS_OK;
}

refops_status window_resolve(const struct window_request *request, refops_axis *d, refops_axis *h,
                             refops_axis *w, refops_error *error)
{
    if ((unsigned)request->padding > REFOPS_PAD_SAME_LOWER)
        return bad_input(error, "padding: %d is no refops_padding", (int)request->padding);
    for (int i = request->spatial_rank; i < 3; i++)
        if (request->stride[i] > 1 || request->dilation[i] > 1 || request->pad_begin[i] ||
            request->pad_end[i] || (request->out_pad && request->out_pad[i]))
            return bad_input(error, "%sstride, dilation or pad: %d values, but the data is %d-D",
                             request->key_prefix, i + 1, request->spatial_rank);

    refops_axis *const axes[] = {d, h, w};
    for (int slot = 0; slot < 3; slot++) {
        refops_axis *axis = axes[slot];
        *axis = UNUSED_AXIS;
        const int i = slot - (3 - request->spatial_rank);
        if (i < 0)
            continue;
        const int64_t default_stride = request->stride_defaults_to_taps ? request->taps[i] : 1;
        axis->input = request->input[i];
        axis->taps = request->taps[i];
        axis->stride = request->stride[i] ? request->stride[i] : default_stride;
        axis->dilation = request->dilation[i] ? request->dilation[i] : 1;
        axis->pad_begin = request->pad_begin[i];
        axis->pad_end = request->pad_end[i];
        const char letter = "dhw"[slot];
        refops_status status = check_numbers(request, axis, letter, error);
        if (status == REFOPS_OK)
            status = request->out_pad ? resolve_transposed_axis(request, axis, request->out_pad[i],
                                                                letter, error)
                                      : resolve_axis(request, axis, letter, error);
        if (status != REFOPS_OK)
            return status;
    }
    return REFOPS_OK;
}

void window_write_back(const refops_axis *d, const refops_axis *h, const refops_axis *w,
                       int spatial_rank, int64_t *stride, int64_t *dilation, int64_t *pad_begin,
                       int64_t *pad_end)
{
    const refops_axis *const axes[] = {d, h, w, &UNUSED_AXIS, &UNUSED_AXIS};
    for (int i = 0; i < 3; i++) {
        const refops_axis *axis = axes[3 - spatial_rank + i];
        stride[i] = axis->stride;
        dilation[i] = axis->dilation;
        pad_begin[i] = axis->pad_begin;
        pad_end[i] = axis->pad_end;
    }
}

refops_axis axis_adaptive(int64_t input, int64_t output)
{
    /* The longest window starts the farthest into a cell: by (output - gcd) / output. */
    const int64_t taps = ceil_div(input + output - common_divisor(input, output), output);
    return (refops_axis){input, output, taps, input % output == 0 ? taps : 0, .dilation = 1};
}

refops_axis axis_window(const refops_axis *axis, int64_t o)
{
    if (!axis_is_uneven(axis))
        return *axis;
    const int64_t first = o * axis->input / axis->output;
    const int64_t end = ceil_div((o + 1) * axis->input, axis->output);
    return (refops_axis){axis->input, axis->output,  .taps = end - first,
                         .stride = 1, .dilation = 1, .pad_begin = o - first};
}

int64_t axis_input(const refops_axis *axis, int64_t o, int64_t k)
{
    if (axis_is_uneven(axis))
        return o * axis->input / axis->output + k;
    return o * axis->stride - axis->pad_begin + k * axis->dilation;
}

int64_t axis_output(const refops_axis *axis, int64_t i, int64_t k)
{
    const int64_t strided = i + axis->pad_begin - k * axis->dilation;
    const bool lands = strided >= 0 && strided % axis->stride == 0;
    return lands && strided / axis->stride < axis->output ? strided / axis->stride : NO_OUTPUT;
}

struct progression axis_outputs_on(const refops_axis *axis, int64_t i)
{
    if (axis_is_uneven(axis)) /* adaptive windows are their own inverse */
        return (struct progression){i * axis->output / axis->input,
                                    ceil_div((i + 1) * axis->output, axis->input) - 1, 1};

    /* cell = o * stride + tap * dilation, where 0 <= tap < taps */
    const int64_t cell = i + axis->pad_begin;
    const int64_t least = max64(ceil_div(cell - axis_extent(axis) + 1, axis->stride), 0);
    const int64_t most = min64(floor_div(cell, axis->stride), axis->output - 1);
    if (axis->dilation == 1)
        return (struct progression){least, most, 1};
    const int64_t skip = solve_modulo(axis->stride, cell - least * axis->stride, axis->dilation);
    const int64_t step = axis->dilation / common_divisor(axis->stride, axis->dilation);
    if (skip < 0 || least + skip > most)
        return (struct progression){0, -1, step};
    return (struct progression){least + skip, most - (most - least - skip) % step, step};
}

int64_t axis_tap_on(const refops_axis *axis, int64_t o, int64_t i)
{
    return (i - axis_input(axis, o, 0)) / axis->dilation;
}

struct progression axis_taps_on(const refops_axis *axis, int64_t i)
{
    const struct progression outputs = axis_outputs_on(axis, i);
    if (outputs.last < outputs.first)
        return outputs;
    return (struct progression){axis_tap_on(axis, outputs.last, i),
                                axis_tap_on(axis, outputs.first, i),
                                outputs.step * axis->stride / axis->dilation};
}

int64_t axis_taps_on_input(const refops_axis *axis)
{
    const int64_t period = axis->stride / common_divisor(axis->stride, axis->dilation);
    return min64(ceil_div(axis->taps, period), axis->output);
}

/* The number of taps k with begin <= input < end. */
static int64_t taps_between(const refops_axis *axis, int64_t o, int64_t begin, int64_t end)
{
    const int64_t start = axis_input(axis, o, 0);
    const int64_t first = max64(ceil_div(begin - start, axis->dilation), 0);
    const int64_t past_last =
        min64(ceil_div(end - start, axis->dilation), axis_window(axis, o).taps);
    return max64(past_last - first, 0);
}

int64_t axis_taps_in_image(const refops_axis *axis, int64_t o)
{
    return taps_between(axis, o, 0, axis->input);
}

int64_t axis_taps_in_padded_image(const refops_axis *axis, int64_t o)
{
    return taps_between(axis, o, -axis->pad_begin, axis->input + axis->pad_end);
}

int64_t axis_suspect_windows(const refops_axis *axis)
{
    /* Between the first and the last, a window is empty only if its taps straddle the image.
     * That depends on its start modulo the dilation, and only `input` remainders hit the image,
     * so after input + 1 windows the remainders have begun to repeat. */
    return axis->dilation > axis->input ? min64(axis->input + 1, axis->output) : 1;
}

int64_t axis_find_empty_window(const refops_axis *axis)
{
    const int64_t suspects = axis_suspect_windows(axis);
    for (int64_t o = 0; o < suspects; o++)
        if (axis_taps_in_image(axis, o) == 0)
            return o;
    return axis_taps_in_image(axis, axis->output - 1) == 0 ? axis->output - 1 : NO_OUTPUT;
}
