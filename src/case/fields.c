#include "case/fields.h"

refops_call params_of_problem(const struct problem *problem)
{
    return (refops_call){.op = problem->op->id,
                         .conv = &problem->conv.params,
                         .pool = &problem->pool.params,
                         .elemwise = &problem->elemwise.params,
                         .quant = &problem->elemwise.quant,
                         .options = &problem->options};
}

static const struct key_field *find_field(enum key key, refops_op op)
{
    const bool has[] = {[PART_CONV] = OPS[op].convolves,
                        [PART_POOL] = OPS[op].pools,
                        [PART_ELEMWISE] = OPS[op].takes_fn || OPS[op].reduces,
                        [PART_QUANT] = OPS[op].takes_fn,
                        [PART_OPTIONS] = true};
    const struct key_field *fields = KEYS[key].fields;
    if (has[fields[0].part])
        return &fields[0];
    return has[fields[1].part] ? &fields[1] : NULL;
}

/* NULL if the call has no such part, as an elemwise without scales has no `quant`. */
static void *address(const refops_call *call, const struct key_field *field)
{
    const void *parts[] = {[PART_CONV] = call->conv,
                           [PART_POOL] = call->pool,
                           [PART_ELEMWISE] = call->elemwise,
                           [PART_QUANT] = call->quant,
                           [PART_OPTIONS] = call->options};
    return parts[field->part] ? (char *)parts[field->part] + field->offset : NULL;
}

bool key_has_field(enum key key, refops_op op)
{
    return find_field(key, op) != NULL;
}

bool field_is_keyless(enum key key, refops_op op)
{
    const struct key_field *field = find_field(key, op);
    for (enum key other = 0; field && other < KEY_COUNT; other++) {
        const struct key_field *its = find_field(other, op);
        if (its && its->part == field->part && its->offset == field->offset &&
            key_applies(other, op))
            return false;
    }
    return field != NULL;
}

double field_get(const refops_call *call, enum key key)
{
    const struct key_field *field = find_field(key, call->op);
    const void *at = field ? address(call, field) : NULL;
    if (!at)
        return 0;
    switch (field->type) {
    case FIELD_FLOAT: return *(const float *)at;
    case FIELD_DOUBLE: return *(const double *)at;
    case FIELD_INT64: return (double)*(const int64_t *)at;
    case FIELD_INT: break;
    }
    return *(const int *)at;
}

void field_set(const refops_call *call, enum key key, double value)
{
    const struct key_field *field = find_field(key, call->op);
    void *at = field ? address(call, field) : NULL;
    if (!at)
        return;
    switch (field->type) {
    case FIELD_FLOAT: *(float *)at = (float)value; break;
    case FIELD_DOUBLE: *(double *)at = value; break;
    case FIELD_INT64: *(int64_t *)at = (int64_t)value; break;
    case FIELD_INT: *(int *)at = (int)value; break;
    }
}

int64_t *field_axes(const refops_call *call, enum key key)
{
    return address(call, find_field(key, call->op));
}
