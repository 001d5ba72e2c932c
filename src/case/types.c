/* Which dtype each tensor of a case has. docs/reference/cases.md states the rule. */
#include "case/input.h"
#include "case/stages.h"
#include "case/values.h"
#include "core/error.h"
#include "io/convert.h"
#include "io/npy.h"

struct typing {
    struct case_data *data;
    bool bf16_declared, fp8_declared, holds_fp8;
    bool is_float; /* the first operand has been settled, as floats */
    refops_error *error;
};

/* From the role's own key; NULL if that is not given. */
static const struct dtype *declared(const struct typing *typing, enum role role)
{
    const struct case_spec *spec = &typing->data->spec;
    struct case_spec stage;
    if (role_stage(role) >= 0) {
        case_get_stage(spec, role_stage(role), &stage);
        spec = &stage;
    }
    const enum key key = dtype_key_of(role);
    return value_given(spec, key) ? dtype_of((refops_dtype)value_number(spec, key)) : NULL;
}

static const struct dtype *either(const struct dtype *first, const struct dtype *second)
{
    return first ? first : second;
}

static const struct dtype *settled(const struct typing *typing, enum role role)
{
    return dtype_of(typing->data->inputs[role].tensor.dtype);
}

static bool may_hold_bf16(const struct dtype *stored)
{
    return stored->is_integer && convert_is_copy(stored, dtype_of(REFOPS_BF16));
}

/* `own` is from the tensor's own key and `implied` from the rest of the case; either may be NULL.
 * Returns NULL if the case must say more. */
static const struct dtype *type_of_stored(const struct typing *typing, const struct dtype *stored,
                                          const struct dtype *own, const struct dtype *implied)
{
    const struct dtype *wished = either(own, implied);
    if (may_hold_bf16(stored)) {
        if (own ? own->id == REFOPS_BF16 : typing->bf16_declared)
            return dtype_of(REFOPS_BF16);
        /* To take bf16's bits for whole numbers would be a silent misreading. */
        if (wished ? !wished->is_integer : typing->is_float || !stored->is_operand)
            return NULL;
        return either(wished, stored);
    }
    const bool stands = (stored->is_operand || dtype_is_packed(stored)) &&
                        (!implied || implied->is_integer == stored->is_integer);
    return !own && stands ? stored : wished;
}

/* A shape or a raw file gets `usual` if nothing is declared or implied. */
static refops_status settle_input(struct typing *typing, enum role role,
                                  const struct dtype *implied, const struct dtype *usual)
{
    struct case_input *input = &typing->data->inputs[role];
    if (input->origin == ORIGIN_NONE)
        return REFOPS_OK;
    const char *name = role_name(role);
    const struct dtype *own = declared(typing, role), *stored = input->stored;
    if (input->origin == ORIGIN_CONSTANT && own && own->id != REFOPS_F32)
        return bad_input(typing->error, "%s: a number is an f32; leave b_dtype out", name);
    if (input->origin == ORIGIN_CONSTANT)
        own = dtype_of(REFOPS_F32);
    if (!stored)
        return input_set_type(input, name, either(own, either(implied, usual)), typing->error);
    const struct dtype *type = type_of_stored(typing, stored, own, implied);
    const char *place = input->origin == ORIGIN_FILE ? input->file.path : "the array";
    const char *key = KEYS[dtype_key_of(role)].name;
    /* To take the bits of an 8-bit float for whole numbers would be a silent misreading. */
    const bool may_be_bits = typing->fp8_declared && !own && stored->is_integer &&
                             stored->bytes == 1 && type && type->bytes > 1;
    /* So would the reverse: int8 beside fp8 may well be quantised weights. */
    const bool may_be_numbers = !own && stored->id == REFOPS_I8 && type && dtype_is_fp8(type);
    /* And beside a file of an fp8 type, uint8 that no key has settled may be either. */
    const bool may_be_either =
        typing->holds_fp8 && !own && stored->id == REFOPS_U8 && type == stored;
    const bool is_of_ml_dtypes = type && (dtype_is_fp8(type) || dtype_is_packed(type));
    if (may_be_bits || may_be_numbers || may_be_either ||
        (stored == &NPY_BYTES && !is_of_ml_dtypes))
        return bad_input(typing->error,
                         "%s: %s holds bytes. If these are the bits of 8-bit floats, say which, as "
                         "in %s=f8e4m3; else name their type, as in %s=%s",
                         name, place, key, key, stored == &NPY_BYTES ? "i4" : stored->name);
    if (type)
        return input_set_type(input, name, type, typing->error);
    if (may_hold_bf16(stored))
        return bad_input(
            typing->error, "%s: %s holds %s, %s. If these are the bits of bf16 values, say %s=bf16",
            name, place, stored->name,
            stored->is_operand ? "and the case is of floats" : "which no operator computes in",
            key);
    return bad_input(typing->error,
                     "%s: %s holds %s (NumPy's %s%d), which no operator computes in. Save it in "
                     "the type that the kernel was given or, if every value fits that exactly, "
                     "name it: %s=%s",
                     name, place, stored->name,
                     stored->is_integer ? (stored->lowest < 0 ? "int" : "uint") : "float",
                     stored->bytes * 8, key, stored->is_integer ? "i8" : "f32");
}

/* Without `wished`, which is from its own key, or the caller's tensor, the operator decides. */
static refops_status settle_output(struct typing *typing, enum role role,
                                   const struct dtype *wished)
{
    struct case_input *output = &typing->data->inputs[role];
    const struct dtype *type = wished;
    if (output->origin == ORIGIN_CALLER && output->caller.dtype != REFOPS_DTYPE_DEFAULT) {
        const bool holds_bf16 =
            role != ROLE_INDEX && typing->bf16_declared && may_hold_bf16(output->stored);
        type = holds_bf16 ? dtype_of(REFOPS_BF16) : output->stored;
        const struct dtype *named = either(wished, declared(typing, ROLE_SRC));
        if (role != ROLE_INDEX && named && dtype_is_fp8(named) && convert_is_copy(type, named))
            type = named;
        if (wished && wished != type)
            return bad_input(typing->error, "%s: the array holds %s, but the case says %s=%s",
                             role_name(role), type->name, KEYS[dtype_key_of(role)].name,
                             wished->name);
    }
    output->tensor.dtype = type ? type->id : REFOPS_DTYPE_DEFAULT;
    return REFOPS_OK;
}

/* The key of a forward tensor gives its gradient's dtype, but a sum of integers needs i32. */
static const struct dtype *wished_output(const struct typing *typing, const struct op *op)
{
    const struct dtype *type = declared(typing, op->output);
    return op->convolves && op->output != ROLE_DST && type && is_narrow_integer(type->id) ? NULL
                                                                                          : type;
}

/* That of a chain's results, which a stage's b has too. */
static const struct dtype *type_of_results(const struct typing *typing, const struct op *op,
                                           const struct dtype *operand, const struct dtype *sum)
{
    const struct case_data *data = typing->data;
    if (data->inputs[op->output].tensor.dtype)
        return settled(typing, op->output);
    const bool is_scaled =
        value_given(&data->spec, KEY_DST_SCALE) || value_given(&data->spec, KEY_MULTIPLIER);
    return (op->convolves && !is_scaled) || op->reduces ? sum : operand;
}

/* A bias, a residual or a stage's b. Beside integer operands a file of integers stays so, since
 * those count in other units than floats do. */
static refops_status settle_addend(struct typing *typing, enum role role, const struct dtype *usual,
                                   const struct dtype *operand, bool is_declared)
{
    const struct dtype *stored = typing->data->inputs[role].stored;
    if (operand->is_integer && stored && stored->is_integer && !usual->is_integer &&
        !may_hold_bf16(stored))
        usual = dtype_of(REFOPS_I32);
    return settle_input(typing, role, is_declared || operand->is_integer ? usual : NULL, usual);
}

static refops_status settle_addends(struct typing *typing, const struct op *op,
                                    const struct dtype *operand, bool is_declared)
{
    const struct dtype *f32 = dtype_of(REFOPS_F32);
    const struct dtype *sum =
        typing->data->inputs[op->output].tensor.dtype ? settled(typing, op->output) : operand;
    if (sum->is_integer && operand->is_integer)
        sum = op->output == ROLE_DST ? dtype_of_sums(operand) : dtype_of(REFOPS_I32);
    else if (sum->is_integer)
        sum = f32;
    const struct dtype *wide = dtype_is_fp8(sum) ? f32 : sum;
    refops_status status = settle_addend(typing, ROLE_BIAS, wide, operand, is_declared);
    const struct dtype *bias =
        typing->data->inputs[ROLE_BIAS].origin ? settled(typing, ROLE_BIAS) : wide;
    if (sum->id == REFOPS_I64 && bias != sum)
        wide = sum = dtype_of(REFOPS_I32); /* a narrower bias narrows the sum */
    if (wide->is_integer && !bias->is_integer)
        wide = f32;
    if (wide->is_integer)
        wide = type_of_results(typing, op, operand, sum);
    for (int i = 0; i < typing->data->spec.stage_count && status == REFOPS_OK; i++)
        status = settle_addend(typing, role_of_stage(i), wide, operand, is_declared);
    return status == REFOPS_OK ? settle_addend(typing, ROLE_RESIDUAL, sum, operand, is_declared)
                               : status;
}

static refops_status settle_operator(struct typing *typing, const struct op *op)
{
    const enum role first = op->tensors[0].role, second = op->tensors[1].role;
    const bool has_second = op->tensors[1].use != USE_OUTPUT;
    const struct case_input *inputs = typing->data->inputs;

    /* In a backward operator, dtype and dst_dtype default to each other. */
    const struct dtype *twin = NULL;
    if (op->output != ROLE_DST)
        twin = declared(typing, first == ROLE_SRC ? ROLE_DST_GRAD : ROLE_SRC);
    /* A shape beside a file takes the file's type. */
    const struct dtype *beside = has_second ? inputs[second].stored : NULL;
    if (beside && dtype_is_packed(beside))
        beside = dtype_of(REFOPS_I8);
    if (!beside || !beside->is_operand || (typing->bf16_declared && may_hold_bf16(beside)))
        beside = dtype_of(REFOPS_F32);
    refops_status status = settle_input(typing, first, twin, beside);
    const struct dtype *operand = settled(typing, first);
    const struct dtype *weights = dtype_of(usual_filter_dtype(op->id, operand->id));
    typing->is_float = !operand->is_integer;
    const bool is_declared = declared(typing, first) || twin;
    if (status == REFOPS_OK && has_second)
        status =
            settle_input(typing, second,
                         is_declared && inputs[second].stored != operand ? weights : NULL, weights);
    if (status == REFOPS_OK)
        status = settle_output(typing, op->output, wished_output(typing, op));
    return status == REFOPS_OK ? settle_addends(typing, op, operand, is_declared) : status;
}

/* A saved index from a file keeps the file's type, unless index_dtype converts it. */
static refops_status settle_index(struct typing *typing)
{
    struct case_input *index = &typing->data->inputs[ROLE_INDEX];
    const struct dtype *own = declared(typing, ROLE_INDEX);
    if (index->origin != ORIGIN_FILE)
        return settle_output(typing, ROLE_INDEX, own);
    return input_set_type(index, KEYS[KEY_SAVED_INDEX].name,
                          either(own, either(index->stored, dtype_of(REFOPS_I64))), typing->error);
}

refops_status plan_types(struct case_data *data, refops_error *error)
{
    const struct case_spec *spec = &data->spec;
    struct typing typing = {.data = data, .error = error};
    typing.bf16_declared = value_number(spec, KEY_DTYPE) == REFOPS_BF16 ||
                           value_number(spec, KEY_DST_DTYPE) == REFOPS_BF16;
    typing.fp8_declared = dtype_is_fp8(dtype_of((refops_dtype)value_number(spec, KEY_DTYPE))) ||
                          dtype_is_fp8(dtype_of((refops_dtype)value_number(spec, KEY_DST_DTYPE)));
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct dtype *stored = data->inputs[role].stored;
        typing.bf16_declared |= stored == dtype_of(REFOPS_BF16);
        typing.holds_fp8 |= stored && dtype_is_fp8(stored);
    }
    const refops_status status = settle_index(&typing);
    return status == REFOPS_OK ? settle_operator(&typing, &OPS[spec->op]) : status;
}
