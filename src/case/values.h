/* One key's value in a case, for the rest of src/case/. */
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

/* NULL if the key is not given. */
const char *value_layout(const struct case_spec *spec, enum key key);
void value_set_layout(struct case_spec *spec, enum key key, const struct layout *layout);

/* The key that gives a role's layout; KEY_COUNT for a role that has none. */
enum key layout_key_of(enum role role);

/* "f32" for "float32" and the like; any other text as it is. */
const char *our_type_name(const char *text);

/* The key that gives a role's dtype. */
enum key dtype_key_of(enum role role);

#endif
