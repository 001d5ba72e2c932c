#include "exchange/import.h"

#include "case/data.h"
#include "core/integer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A training log repeats a few layers without end, so repeats go before the list would grow. */
static void keep(struct import *import, struct suite *list, const char *line)
{
    if (list->count > 0 && list->count == list->capacity)
        import->out_of_memory |= suite_drop_duplicates(list, NULL) != REFOPS_OK;
    import->out_of_memory |= suite_add(list, line, import->place, KEEP_ALL, NULL) != REFOPS_OK;
}

void import_refuse(struct import *import, const char *format, ...)
{
    char reason[sizeof(refops_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    keep(import, &import->refusals, reason);
}

static void exchange(int64_t *a, int64_t *b)
{
    const int64_t first = *a;
    *a = *b;
    *b = first;
}

void layer_exchange_ends(struct layer *layer)
{
    const struct layer transposed = *layer;
    exchange(&layer->src_channels, &layer->dst_channels);
    for (int i = 0; i < layer->spatial_rank; i++)
        exchange(&layer->axes[i].input, &layer->axes[i].output);
    memcpy(layer->layout, transposed.dst_layout, LAYOUT_NAME_SIZE);
    memcpy(layer->dst_layout, transposed.layout, LAYOUT_NAME_SIZE);
}

refops_op transposed_pass(refops_op op)
{
    if (op == REFOPS_CONV_BACKWARD_FILTER)
        return op;
    return op == REFOPS_CONV ? REFOPS_CONV_BACKWARD_DATA : REFOPS_CONV;
}

/* `stride` paddings in a row give the same output. Of those, take pad_begin, or else the least. */
static refops_status choose_pad_end(const refops_axis *axis, int64_t *pad_end, refops_error *error)
{
    if (axis->input < 1 || axis->output < 1)
        return bad_input(error, "its sizes leave no output");
    const int64_t least =
        (axis->output - 1) * axis->stride + axis_extent(axis) - axis->input - axis->pad_begin;
    const int64_t most = least + axis->stride - 1;
    if (axis->pad_begin < 0 || most < 0)
        return bad_input(error, "its output size needs negative padding");
    const bool is_even = least <= axis->pad_begin && axis->pad_begin <= most;
    *pad_end = is_even ? axis->pad_begin : max64(least, 0);
    return REFOPS_OK;
}

static refops_status set_axes(struct case_spec *spec, const char *key, struct shape list,
                              refops_error *error)
{
    bool is_uniform = true;
    for (int i = 1; i < list.rank; i++)
        is_uniform &= list.size[i] == list.size[0];
    if (is_uniform)
        list.rank = 1;
    return case_set(spec, key, shape_text(&list).text, error);
}

static refops_status set_window(struct case_spec *spec, const struct layer *layer,
                                refops_error *error)
{
    struct shape taps = {.rank = layer->spatial_rank};
    struct shape stride = taps, dilation = taps, pad = taps, pad_end = taps;
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < layer->spatial_rank; i++) {
        taps.size[i] = layer->axes[i].taps;
        stride.size[i] = layer->axes[i].stride;
        dilation.size[i] = layer->axes[i].dilation;
        pad.size[i] = layer->axes[i].pad_begin;
        status = choose_pad_end(&layer->axes[i], &pad_end.size[i], error);
    }
    if (status == REFOPS_OK && OPS[spec->op].pools)
        status = set_axes(spec, "window", taps, error);
    if (status == REFOPS_OK)
        status = set_axes(spec, "stride", stride, error);
    if (status == REFOPS_OK)
        status = set_axes(spec, "dilation", dilation, error);
    if (status == REFOPS_OK)
        status = set_axes(spec, "pad", pad, error);
    if (status == REFOPS_OK && !shape_equal(&pad, &pad_end))
        status = set_axes(spec, "pad_end", pad_end, error);
    return status;
}

static refops_status set_tensors(struct case_spec *spec, const struct layer *layer,
                                 refops_error *error)
{
    const int64_t groups = max64(layer->groups, 1);
    if (layer->src_channels % groups != 0)
        return bad_input(error, "%" PRId64 " groups do not divide %" PRId64 " channels", groups,
                         layer->src_channels);
    struct shape src = {2 + layer->spatial_rank, {layer->batch, layer->src_channels}};
    struct shape filter = {src.rank, {layer->dst_channels, layer->src_channels / groups}};
    for (int i = 0; i < layer->spatial_rank; i++) {
        src.size[2 + i] = layer->axes[i].input;
        filter.size[2 + i] = layer->axes[i].taps;
    }

    const char *keys[] = {"layout", "dst_layout", "filter_layout"};
    const char *layouts[] = {layer->layout, layer->dst_layout, layer->filter_layout};
    refops_status status = REFOPS_OK;
    for (size_t i = 0; status == REFOPS_OK && i < COUNT_OF(keys); i++)
        if (layouts[i][0])
            status = case_set(spec, keys[i], layouts[i], error);
    if (status == REFOPS_OK)
        status = case_set_sizes(spec, ROLE_SRC, &src, error);
    if (status != REFOPS_OK || !OPS[spec->op].convolves)
        return status;
    status = set_axes(spec, "groups", (struct shape){1, {groups}}, error);
    return status == REFOPS_OK ? case_set_sizes(spec, ROLE_FILTER, &filter, error) : status;
}

/* A case that is too large for this machine's limits is a case all the same. */
static refops_status check_and_shorten(struct case_spec *spec, refops_error *error)
{
    const struct case_setup unlimited = {.run = {.max_bytes = INT64_MAX, .max_terms = INT64_MAX}};
    struct case_data data;
    const refops_status status = case_plan(&data, spec, &unlimited, error);
    if (status == REFOPS_OK)
        case_of_problem(spec, &data.problem);
    case_release(&data);
    return status;
}

void import_add(struct import *import, refops_op op, const struct layer *layer, const char *keys)
{
    struct case_spec spec = {.op = op};
    refops_error error;
    if (set_window(&spec, layer, &error) != REFOPS_OK ||
        set_tensors(&spec, layer, &error) != REFOPS_OK ||
        case_apply(&spec, keys, false, &error) != REFOPS_OK ||
        check_and_shorten(&spec, &error) != REFOPS_OK) {
        import_refuse(import, "as %s: %s", OPS[op].name, error.message);
        return;
    }
    char *line = case_text(&spec, CASE_SHORT);
    if (line)
        keep(import, &import->cases, line);
    import->out_of_memory |= !line;
    free(line);
}

/* Drops colour codes and quotes, and makes a space of what only surrounds a pasted command. */
static void tidy(char *line)
{
    char *kept = line;
    for (const char *c = line; *c; c++) {
        if (c[0] == '\033' && c[1] == '[' && c[2 + strspn(c + 2, "0123456789;")]) {
            c += 2 + strspn(c + 2, "0123456789;");
        } else if (strncmp(c, "\xc2\xa0", 2) == 0) { /* a no-break space, from a web page */
            *kept++ = ' ';
            c++;
        } else if ((unsigned char)*c < ' ') {
            *kept++ = ' ';
        } else if (*c != '"' && *c != '\'') {
            *kept++ = *c;
        }
    }
    *kept = '\0';
}

void import_line(struct import *import, char *line)
{
    tidy(line);
    if (strstr(line, "_verbose,") && (strstr(line, "convolution,") || strstr(line, ",pooling"))) {
        import_refuse(import, "a oneDNN verbose line; its verbose_converter makes benchdnn's form");
        return;
    }
    char **words = malloc((strlen(line) / 2 + 1) * sizeof *words), *rest = NULL;
    import->out_of_memory |= !words;
    if (!words)
        return;
    int count = 0;
    for (char *word = strtok_r(line, " `", &rest); word; word = strtok_r(NULL, " `", &rest))
        words[count++] = word;
    if (count > 0 && !import_miopen(import, count, words))
        import_benchdnn(import, count, words);
    free(words);
}
