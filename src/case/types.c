/* Which dtype each tensor of a case has. docs/cases.md states the rule. */
#include "case/input.h"
#include "case/values.h"
#include "core/error.h"
#include "io/convert.h"

struct typing {
    struct case_data *data;
    bool bf16_declared;
    bool scaled; /* an integer sum is requantised */
    refops_error *error;
};

/* What bears on one input's dtype, strongest first. Any may be NULL. */
struct wishes {
    const struct dtype *own;      /* from the tensor's own key: a file is converted to it */
    const struct dtype *shared;   /* from `dtype`: likewise, but i8 and u8 may be mixed */
    const struct dtype *implied;  /* for a file in a type that no operator computes in */
    const struct dtype *fallback; /* for a shape or a raw file */
    enum key key;                 /* to suggest */
};

static const struct dtype *declared(const struct typing *typing, enum key key)
{
    const struct case_spec *spec = &typing->data->spec;
    return value_given(spec, key) ? dtype_of((refops_dtype)value_number(spec, key)) : NULL;
}

static const struct dtype *either(const struct dtype *first, const struct dtype *second)
{
    return first ? first : second;
}

static bool is_byte(const struct dtype *type)
{
    return type && type->bytes == 1;
}

static const struct dtype *type_of(const struct typing *typing, enum role role)
{
    return dtype_of(typing->data->inputs[role].tensor.dtype);
}

/* NULL if the case must say more. */
static const struct dtype *choose(const struct typing *typing, const struct dtype *stored,
                                  const struct wishes *wishes)
{
    const struct dtype *bf16 = dtype_of(REFOPS_BF16);
    if (!stored)
        return either(wishes->own, either(wishes->shared, wishes->fallback));
    const struct dtype *wished = either(wishes->own, either(wishes->shared, wishes->implied));
    if (!stored->is_operand && convert_is_copy(stored, bf16)) {
        /* Reading bf16's bits as whole numbers would be a silent misreading. */
        if (wishes->own ? wishes->own == bf16 : typing->bf16_declared)
            return bf16;
        return wished && wished->is_integer ? wished : NULL;
    }
    if (!stored->is_operand || wishes->own)
        return wished;
    return is_byte(stored) && wished && wished->is_integer ? stored
                                                           : either(wishes->shared, stored);
}

static refops_status settle_input(struct typing *typing, enum role role, struct wishes wishes)
{
    struct case_input *input = &typing->data->inputs[role];
    if (input->origin == ORIGIN_NONE)
        return REFOPS_OK;
    const char *name = role_name(role);
    const struct dtype *stored = input->stored;
    const struct dtype *type = choose(typing, stored, &wishes);
    if (type) {
        typing->bf16_declared |= type->id == REFOPS_BF16;
        return input_set_type(input, name, type, typing->error);
    }
    const char *place = input->origin == ORIGIN_FILE ? input->file.path : "the array";
    const char *key = KEYS[wishes.key].name;
    if (stored->bytes == 2)
        return bad_input(typing->error,
                         "%s: %s holds %s, which no operator computes in. If these are the bits "
                         "of bf16 values, say %s=bf16",
                         name, place, stored->name, key);
    return bad_input(
        typing->error,
        "%s: %s holds %s, which no operator computes in. Save it in the type that "
        "the kernel was given, or name that type (%s=%s) if every value fits it exactly",
        name, place, stored->name, key, stored->is_integer ? "i8" : "f32");
}

/* `wished` is from the output's own key. Without it or `fallback`, the operator decides. */
static refops_status settle_output(struct typing *typing, enum role role, enum key key,
                                   const struct dtype *wished, const struct dtype *fallback)
{
    struct case_input *output = &typing->data->inputs[role];
    const struct dtype *type = either(wished, fallback);
    if (output->origin == ORIGIN_CALLER && output->caller.dtype != REFOPS_DTYPE_DEFAULT) {
        const struct dtype *bf16 = dtype_of(REFOPS_BF16);
        const bool holds_bf16 =
            role != ROLE_INDEX && typing->bf16_declared && convert_is_copy(output->stored, bf16);
        type = holds_bf16 ? bf16 : output->stored;
        if (wished && wished != type)
            return bad_input(typing->error, "%s: the array holds %s, but the case says %s=%s",
                             role_name(role), type->name, KEYS[key].name, wished->name);
    }
    output->tensor.dtype = type ? type->id : REFOPS_DTYPE_DEFAULT;
    return REFOPS_OK;
}

/* The bias and the residual of a sum of `operand`s that is stored in `output`. */
static refops_status settle_addends(struct typing *typing, const struct dtype *operand,
                                    enum role output)
{
    const bool has_type = typing->data->inputs[output].tensor.dtype != REFOPS_DTYPE_DEFAULT;
    const struct dtype *usual = has_type ? type_of(typing, output) : operand;
    const struct dtype *implied =
        declared(typing, KEY_DTYPE) || typing->bf16_declared ? usual : NULL;
    if (operand->is_integer)
        usual = implied = dtype_of(REFOPS_I32);
    struct wishes wishes = {.implied = implied, .fallback = usual, .key = KEY_DTYPE};
    const refops_status status = settle_input(typing, ROLE_RESIDUAL, wishes);
    wishes.own = declared(typing, KEY_BIAS_DTYPE);
    wishes.key = KEY_BIAS_DTYPE;
    return status == REFOPS_OK ? settle_input(typing, ROLE_BIAS, wishes) : status;
}

/* The operand that goes with `first`. `key` is its own, or KEY_DTYPE if it has none. */
static refops_status settle_second(struct typing *typing, enum role role, enum key key,
                                   enum role first)
{
    const bool dtype_is_declared =
        declared(typing, KEY_DTYPE) || (first == ROLE_DST_GRAD && declared(typing, KEY_DST_DTYPE));
    return settle_input(typing, role,
                        (struct wishes){.own = key == KEY_DTYPE ? NULL : declared(typing, key),
                                        .shared = dtype_is_declared ? type_of(typing, first) : NULL,
                                        .fallback = type_of(typing, first),
                                        .key = key});
}

static refops_status settle_first(struct typing *typing, enum role role, const struct dtype *shared,
                                  enum role second)
{
    /* A shape beside a file takes the file's type. */
    const struct dtype *beside = typing->data->inputs[second].stored;
    const struct dtype *fallback = beside && beside->is_operand ? beside : dtype_of(REFOPS_F32);
    const enum key key = role == ROLE_DST_GRAD ? KEY_DST_DTYPE : KEY_DTYPE;
    return settle_input(typing, role,
                        (struct wishes){declared(typing, key), shared, NULL, fallback, KEY_DTYPE});
}

static refops_status settle_forward(struct typing *typing)
{
    const bool is_elemwise = typing->data->spec.op == REFOPS_ELEMWISE;
    const enum role first = is_elemwise ? ROLE_A : ROLE_SRC;
    const enum role second = is_elemwise ? ROLE_B : ROLE_FILTER;
    refops_status status = settle_first(typing, first, NULL, second);
    if (status == REFOPS_OK)
        status = settle_second(typing, second, is_elemwise ? KEY_DTYPE : KEY_FILTER_DTYPE, first);
    if (status == REFOPS_OK)
        status = settle_output(typing, ROLE_DST, KEY_DST_DTYPE, declared(typing, KEY_DST_DTYPE),
                               typing->scaled ? type_of(typing, first) : NULL);
    return status == REFOPS_OK ? settle_addends(typing, type_of(typing, first), ROLE_DST) : status;
}

/* The key of a forward tensor gives its gradient's dtype, but an integer sum needs i32. */
static const struct dtype *gradient_type(const struct typing *typing, enum key key)
{
    const struct dtype *type = declared(typing, key);
    const bool sums = OPS[typing->data->spec.op].convolves && !typing->scaled;
    return sums && is_byte(type) ? NULL : type;
}

static refops_status settle_by_data(struct typing *typing)
{
    const struct dtype *dtype = declared(typing, KEY_DTYPE);
    const struct dtype *stored = typing->data->inputs[ROLE_DST_GRAD].stored;
    const bool names_only_output = dtype && dtype->id == REFOPS_I32 && is_byte(stored);
    refops_status status =
        settle_first(typing, ROLE_DST_GRAD, names_only_output ? NULL : dtype, ROLE_FILTER);
    if (status == REFOPS_OK)
        status = settle_second(typing, ROLE_FILTER, KEY_FILTER_DTYPE, ROLE_DST_GRAD);
    const struct dtype *operand = type_of(typing, ROLE_DST_GRAD);
    if (status == REFOPS_OK)
        status = settle_output(typing, ROLE_SRC_GRAD, KEY_DTYPE, gradient_type(typing, KEY_DTYPE),
                               typing->scaled ? operand : NULL);
    return status == REFOPS_OK ? settle_addends(typing, operand, ROLE_SRC_GRAD) : status;
}

/* conv_backward_filter and pool_backward. */
static refops_status settle_src_and_gradient(struct typing *typing)
{
    const bool by_filter = typing->data->spec.op == REFOPS_CONV_BACKWARD_FILTER;
    const enum key key = by_filter ? KEY_FILTER_DTYPE : KEY_DTYPE;
    const struct dtype *stored = typing->data->inputs[ROLE_SRC].stored;
    const struct dtype *shared =
        stored && stored->is_operand ? NULL : declared(typing, KEY_DST_DTYPE);
    refops_status status = settle_first(typing, ROLE_SRC, shared, ROLE_DST_GRAD);
    if (status == REFOPS_OK)
        status = settle_second(typing, ROLE_DST_GRAD, KEY_DST_DTYPE, ROLE_SRC);
    if (status == REFOPS_OK)
        status = settle_output(typing, by_filter ? ROLE_FILTER_GRAD : ROLE_SRC_GRAD, key,
                               gradient_type(typing, key), NULL);
    return status;
}

refops_status plan_types(struct case_data *data, const struct case_setup *setup,
                         refops_error *error)
{
    const struct case_spec *spec = &data->spec;
    struct typing typing = {.data = data, .error = error};
    typing.bf16_declared = value_number(spec, KEY_DTYPE) == REFOPS_BF16 ||
                           value_number(spec, KEY_DST_DTYPE) == REFOPS_BF16;
    typing.scaled = OPS[spec->op].convolves &&
                    (value_given(spec, KEY_DST_SCALE) || value_given(spec, KEY_MULTIPLIER) ||
                     setup->channels[KEY_MULTIPLIER - KEY_FILTER_SCALE] ||
                     value_number(spec, KEY_REQUANT) >= REFOPS_REQUANT_FIXED_SINGLE);

    const refops_status status = settle_output(&typing, ROLE_INDEX, KEY_INDEX_DTYPE,
                                               declared(&typing, KEY_INDEX_DTYPE), NULL);
    if (status != REFOPS_OK)
        return status;
    switch (spec->op) {
    case REFOPS_CONV_BACKWARD_DATA: return settle_by_data(&typing);
    case REFOPS_CONV_BACKWARD_FILTER:
    case REFOPS_POOL_BACKWARD: return settle_src_and_gradient(&typing);
    default: return settle_forward(&typing);
    }
}
