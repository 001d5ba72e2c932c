/* One key's value in a case, by its enumerator and as a number. */
#ifndef REFOPS_CASE_VALUES_H
#define REFOPS_CASE_VALUES_H

#include "case/spec.h"

/* A relative path is taken from `folder`, unless that is NULL. */
refops_status value_parse(struct case_spec *spec, enum key key, const char *text,
                          const char *folder, refops_error *error);

/* The key is given. */
struct case_value value_text(const struct case_spec *spec, enum key key);

bool value_given(const struct case_spec *spec, enum key key);
void value_clear(struct case_spec *spec, enum key key);

/* Of an integer, flag, word or dtype. It is 0 if the key is not given. */
static inline int64_t value_number(const struct case_spec *spec, enum key key)
{
    return spec->settings[key].number[0];
}

static inline void value_set_number(struct case_spec *spec, enum key key, int64_t number)
{
    spec->settings[key] = (struct setting){.given = true, .number = {number}};
}

/* Of `pad` or `pool_pad`. */
static inline refops_padding value_padding(const struct case_spec *spec, enum key key)
{
    return spec->settings[key].count ? REFOPS_PAD_EXPLICIT
                                     : (refops_padding)value_number(spec, key);
}

/* Of any key that holds one number, real or not. A tensor is set to `auto`. */
double value_real(const struct case_spec *spec, enum key key);
void value_set(struct case_spec *spec, enum key key, double value);

void value_set_clamp(struct case_spec *spec, const refops_clamp *clamp);

/* Equal values become one. */
void value_set_axes(struct case_spec *spec, enum key key, int count, const int64_t *values);

/* NULL if the key is not given. */
const char *value_layout(const struct case_spec *spec, enum key key);
void value_set_layout(struct case_spec *spec, enum key key, const struct layout *layout);

refops_status key_parse_layout(enum key key, const char *text, struct layout *layout,
                               refops_error *error);

/* The layout that the key's text names. If that is NULL or names none, `otherwise`. */
struct layout layout_or(enum key key, const char *text, struct layout otherwise);

/* The key that gives a role's layout; KEY_COUNT for a role that has none. */
enum key layout_key_of(enum role role);

/* An integer type that has a zero point, and whose sums need a wider one. */
static inline bool is_narrow_integer(refops_dtype id)
{
    return dtype_of(id)->is_integer && dtype_of(id)->highest < INT32_MAX;
}

/* What a convolution's filter is unless it says otherwise: i16 goes with i8 weights. */
static inline refops_dtype usual_filter_dtype(refops_op op, refops_dtype input)
{
    return input == REFOPS_I16 && op_is(op, OP_CONVOLVES | OP_FORWARD) ? REFOPS_I8 : input;
}

/* "f32" for "float32" and the like; any other text as it is. */
const char *our_type_name(const char *text);

/* The key that gives a role's dtype. */
enum key dtype_key_of(enum role role);

#endif
