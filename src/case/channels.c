/* The arrays that hold one value per output channel: scales, zero points, multipliers, shifts. */
#include "case/input.h"
#include "case/values.h"
#include "core/access.h"
#include "core/error.h"
#include "numeric/round.h"

#include <inttypes.h>
#include <stdlib.h>

/* They are read while planning, before the limit on memory can be checked. */
enum { MAX_CHANNELS = 1 << 24 };

/* Makes a view of what the file or the caller holds, if that is one value or one per channel. */
static refops_status read_values(struct case_input *input, enum key key, const char *path,
                                 int64_t channels, struct view *values, refops_error *error)
{
    const char *name = KEYS[key].name;
    struct shape shape = {.rank = input->tensor.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.size[axis] = input->tensor.shape[axis];
    const int64_t count = shape_count(&shape);
    if (count != 1 && count != channels)
        return bad_input(error,
                         "%s: the shape is %s; it needs %" PRId64
                         " values, one per output channel, or one for all",
                         name, shape_text(&shape).text, channels);
    /* A float64 file of scales is rounded, like a scale in the case line. Integers must fit. */
    const refops_dtype of_scales = input->stored ? REFOPS_F64 : REFOPS_F32;
    refops_status status = input_set_type(
        input, name, dtype_of(key == KEY_FILTER_SCALE ? of_scales : REFOPS_I32), error);
    if (status == REFOPS_OK)
        status = input_read(input, name, path, error);
    if (status == REFOPS_OK)
        status = view_of_vector(values, ROLE_FILTER, &input->tensor, count, error);
    return status;
}

/* Any other scale would give exact data an interval, and a wide one in 16 bits. */
static bool keeps_powers(const struct case_data *data, double scale)
{
    return !dtype_of(data->inputs[ROLE_SRC].tensor.dtype)->is_integer && lowest_bit(scale) == scale;
}

refops_status plan_channel_array(struct case_data *data, enum key key, const refops_tensor *bound,
                                 int64_t channels, refops_error *error)
{
    const struct source *source = &data->spec.sources[key];
    const char *name = KEYS[key].name;
    const bool varies = key == KEY_FILTER_SCALE && value_number(&data->spec, KEY_PER_CHANNEL);
    struct case_input *input = channel_input(data, key);
    refops_status status = input_open(input, name, source, bound, error);
    const bool is_read = input->origin == ORIGIN_FILE || input->origin == ORIGIN_CALLER;
    const bool needs_array = is_read || varies || (key >= KEY_MULTIPLIER && source->kind);
    if (status != REFOPS_OK || !needs_array)
        return status;
    if (varies && is_read)
        return bad_input(error, "per_channel: it generates scales, but filter_scale gives them");
    if (channels > MAX_CHANNELS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "%s: %" PRId64 " channels are past the limit of %d", name, channels,
                         MAX_CHANNELS);

    struct view values = {0};
    if (is_read)
        status = read_values(input, key, source->path, channels, &values, error);
    if (status != REFOPS_OK)
        return status;
    const struct dtype *type = dtype_of(key == KEY_FILTER_SCALE ? REFOPS_F32 : REFOPS_I32);
    char *array = malloc((size_t)(channels * type->bytes));
    if (!array)
        return no_memory(error, name);
    const double number = source->kind == SOURCE_NUMBER ? source->number : 1;
    const bool whole_powers = varies && keeps_powers(data, number);
    for (int64_t channel = 0; channel < channels; channel++) {
        double value = number;
        if (is_read)
            value = view_get(&values, (int64_t[]){channel % values.dims.size[0]});
        else if (varies)
            value *= generate_scale_factor(&data->recipe, channel, whole_powers);
        dtype_store(type, array + channel * type->bytes, type->is_integer ? value : (float)value);
    }
    buffer_free(&input->buffer);
    input->buffer = (struct buffer){.data = array};
    input->tensor =
        (refops_tensor){.data = array, .dtype = type->id, .rank = 1, .shape = {channels}};
    return REFOPS_OK;
}
