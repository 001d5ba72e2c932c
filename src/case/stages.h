/* The stages of a case line. Each is handled as a small case of its own operator, which has no
 * first input and none of the keys that hold for the whole chain. */
#ifndef REFOPS_CASE_STAGES_H
#define REFOPS_CASE_STAGES_H

#include "case/spec.h"

/* Makes `stage` the case that the word after `then` starts. */
refops_status stage_start(struct case_spec *stage, const char *word, refops_error *error);

/* That word. */
const char *stage_word(const struct case_spec *stage);

/* Whether the key means the same wherever it stands in a chain. */
bool key_is_chain_wide(enum key key);
bool stage_takes(refops_op op, enum key key);

/* value_parse; but a lone number for `b` is a constant, and no shape. */
refops_status stage_parse_value(struct case_spec *stage, enum key key, const char *text,
                                const char *folder, refops_error *error);

void case_get_stage(const struct case_spec *spec, int index, struct case_spec *stage);

/* An index of stage_count appends. */
void case_set_stage(struct case_spec *spec, int index, const struct case_spec *stage);
void case_drop_stage(struct case_spec *spec, int index);

/* Where an input comes from, a stage's too. NULL for a role that no key gives. */
struct source *case_source(const struct case_spec *spec, enum role role);

#endif
