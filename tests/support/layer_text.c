/* The oracle's tests read their own case lines, so that they need nothing but the oracle. This
 * knows the keys that they use, in one spelling. */
#include "support/layer.h"

#include "core/names.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int find(const char *word, struct names names)
{
    for (int value = 0; value < MAX_NAMES; value++)
        if (name_of(names, value) && strcmp(word, name_of(names, value)) == 0)
            return value;
    ck_abort_msg("no such word: %s", word);
    return 0;
}

static const char *any_dtype_name(int id)
{
    return id && dtype_of(id) ? dtype_of(id)->name : NULL;
}

static const char *op_name(int id)
{
    return id < OP_COUNT ? OPS[id].name : NULL;
}

static bool was_read[sizeof((struct layer *)NULL)->text]; /* by the place of each = */

/* The text after " key=", or NULL. It lasts until the next call. */
static const char *value_of(const char *text, const char *prefix, const char *key)
{
    static char value[256];
    char wanted[64];
    snprintf(wanted, sizeof wanted, " %s%s=", prefix, key);
    const char *found = strstr(text, wanted);
    if (found)
        was_read[found - text + strlen(wanted) - 1] = true;
    return found && sscanf(found + strlen(wanted), "%255s", value) == 1 ? value : NULL;
}

static double number(const char *text, const char *key)
{
    const char *value = value_of(text, "", key);
    return value ? strtod(value, NULL) : 0;
}

static int word(const char *text, const char *key, struct names names)
{
    const char *value = value_of(text, "", key);
    return value ? find(value, names) : 0;
}

static int listed(const char *text, const char *key, const char *const *list)
{
    return word(text, key, (struct names){.list = list});
}

/* "2x3". Returns their number. */
static int read_sizes(const char *value, int64_t *sizes)
{
    int count = 0;
    for (char *end = NULL; value; value = *end == 'x' ? end + 1 : NULL)
        sizes[count++] = strtoll(value, &end, 10);
    return count;
}

static void read_axes(const char *value, int rank, int64_t *axes)
{
    if (read_sizes(value, axes) == 1)
        for (int axis = 1; axis < rank; axis++)
            axes[axis] = axes[0];
}

static refops_padding read_window(const char *text, const char *prefix, int rank, int64_t *stride,
                                  int64_t *dilation, int64_t *begin, int64_t *end)
{
    read_axes(value_of(text, prefix, "stride"), rank, stride);
    read_axes(value_of(text, prefix, "dilation"), rank, dilation);
    const char *pad = value_of(text, prefix, "pad");
    if (pad && *pad == 's')
        return strcmp(pad, "same") == 0 ? REFOPS_PAD_SAME : REFOPS_PAD_SAME_LOWER;
    read_axes(pad, rank, begin);
    read_axes(pad, rank, end);
    read_axes(value_of(text, prefix, "pad_end"), rank, end);
    return REFOPS_PAD_EXPLICIT;
}

static void read_parameters(struct resolved_call *out, const char *text, const struct op *op)
{
    const int rank = out->tensors[ROLE_SRC].rank - 2;
    refops_conv_params *conv = &out->conv;
    *conv = (refops_conv_params){.flip = (int)number(text, "flip"),
                                 .groups = (int64_t)number(text, "groups"),
                                 .act = word(text, "act", (struct names){.of_row = act_name}),
                                 .quant = {.src_scale = (float)number(text, "src_scale"),
                                           .filter_scale = (float)number(text, "filter_scale"),
                                           .dst_scale = (float)number(text, "dst_scale"),
                                           .src_zero = (int32_t)number(text, "src_zero"),
                                           .filter_zero = (int32_t)number(text, "filter_zero"),
                                           .dst_zero = (int32_t)number(text, "dst_zero"),
                                           .requant = listed(text, "requant", REQUANT_NAMES)}};
    conv->pad_mode = listed(text, "pad_mode", PAD_MODE_NAMES);
    read_axes(value_of(text, "", "out_pad"), rank, conv->out_pad);
    conv->padding =
        read_window(text, "", rank, conv->stride, conv->dilation, conv->pad_begin, conv->pad_end);

    const char *prefix = op->convolves ? "pool_" : "";
    refops_pool_params *pool = &out->pool;
    *pool = (refops_pool_params){.mode = listed(text, *prefix ? "pool_mode" : "mode", MODE_NAMES),
                                 .ceil = (int)number(text, "ceil"),
                                 .index = listed(text, "index", INDEX_NAMES),
                                 .ties = listed(text, "ties", TIES_NAMES),
                                 .max_init = listed(text, "max_init", MAX_INIT_NAMES),
                                 .divisor = (int)number(text, "divisor"),
                                 .zero = op->convolves ? 0 : conv->quant.src_zero};
    read_axes(value_of(text, prefix, "window"), rank, pool->window);
    pool->padding = read_window(text, prefix, rank, pool->stride, pool->dilation, pool->pad_begin,
                                pool->pad_end);
    *(op->pools ? &pool->clamp : &conv->clamp) =
        (refops_clamp){!!strstr(text, " clamp_min="), !!strstr(text, " clamp_max="),
                       number(text, "clamp_min"), number(text, "clamp_max")};

    read_axes(value_of(text, "", "out"), rank, pool->out);
    int64_t axes[REFOPS_MAX_RANK];
    for (int i = read_sizes(value_of(text, "", "axes"), axes) - 1; i >= 0; i--)
        out->elemwise.axes |= (int64_t)1 << axes[i];
    if (op->reduces)
        out->elemwise.reduction = word(text, "fn", (struct names){.of_row = reduction_name});
    else
        out->elemwise.fn = word(text, "fn", (struct names){.of_row = fn_name});
    conv->alpha = out->elemwise.alpha = number(text, "alpha");
    out->elemwise.clamp = conv->clamp;
    out->options = (refops_options){.math = listed(text, "math", MATH_NAMES),
                                    .round = listed(text, "round", ROUND_NAMES),
                                    .nan = listed(text, "nan", NAN_NAMES),
                                    .acc = listed(text, "acc", ACC_NAMES),
                                    .operands = listed(text, "operands", OPERANDS_NAMES),
                                    .ftz = (int)number(text, "ftz"),
                                    .transform = listed(text, "transform", TRANSFORM_NAMES),
                                    .acc_bits = (int)number(text, "acc_bits"),
                                    .saturate = (int)number(text, "saturate"),
                                    .depth = (int)number(text, "depth")};
}

void layer_read(struct resolved_call *out, const char *text)
{
    memset(was_read, 0, sizeof was_read);
    char name[32] = "";
    ck_assert(sscanf(text, "%31s", name) == 1);
    const struct op *op = &OPS[find(name, (struct names){.of_row = op_name})];
    *out = (struct resolved_call){
        .call = {op->id, &out->conv, &out->pool, &out->elemwise, .options = &out->options}};

    const struct names dtypes = {.of_row = any_dtype_name};
    const struct dtype *type = dtype_of(word(text, "dtype", dtypes));
    refops_tensor *tensors = out->tensors;
    for (enum role role = 0; role < ROLE_DST; role++) {
        const char *shape = value_of(text, "", role_name(role));
        const bool is_addend = role == ROLE_BIAS || role == ROLE_RESIDUAL;
        tensors[role].dtype = is_addend && type->is_integer ? REFOPS_I32 : type->id;
        if (shape && strcmp(shape, "auto") != 0)
            tensors[role].rank = read_sizes(shape, tensors[role].shape);
        if (shape)
            call_set_tensor(&out->call, role, &tensors[role]);
    }
    const enum role typed[] = {ROLE_FILTER, ROLE_BIAS, ROLE_RESIDUAL, ROLE_DST};
    for (size_t i = 0; i < sizeof typed / sizeof *typed; i++) {
        char key[32];
        snprintf(key, sizeof key, "%s_dtype", role_name(typed[i]));
        if (!value_of(text, "", key))
            continue;
        tensors[typed[i]].dtype = word(text, key, dtypes);
        call_set_tensor(&out->call, typed[i], &tensors[typed[i]]);
    }
    if (value_of(text, "", "layout"))
        tensors[ROLE_SRC].layout =
            memcpy(out->layouts[ROLE_SRC], value_of(text, "", "layout"), LAYOUT_NAME_SIZE);
    read_parameters(out, text, op);

    tensors[ROLE_INDEX].dtype = word(text, "index_dtype", dtypes);
    if (out->pool.index)
        out->call.index = &tensors[ROLE_INDEX];
    if (op->convolves && op->output != ROLE_DST) { /* the line gives the output's shape */
        const enum role shaped = op->direction == CONV_BACKWARD_DATA ? ROLE_SRC : ROLE_FILTER;
        tensors[shaped].dtype = REFOPS_DTYPE_DEFAULT;
        call_set_tensor(&out->call, shaped, NULL);
        call_set_tensor(&out->call, op->output, &tensors[shaped]);
        out->call.dst_grad = &tensors[ROLE_DST_GRAD];
    }
    if (out->call.bias && out->call.bias->rank == 0) {
        tensors[ROLE_BIAS].rank = 1;
        tensors[ROLE_BIAS].shape[0] = op->direction == CONV_FORWARD ? tensors[ROLE_FILTER].shape[0]
                                                                    : tensors[ROLE_SRC].shape[1];
    }
    for (const char *equals = strchr(text, '='); equals; equals = strchr(equals + 1, '='))
        if (!was_read[equals - text])
            ck_abort_msg("%s: the key before %s is unknown", text, equals);
}
