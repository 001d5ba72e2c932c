/* The words for the public enumerations. */
#ifndef REFOPS_CORE_NAMES_H
#define REFOPS_CORE_NAMES_H

#include "refops/types.h"

/* In the order of their values, and then NULL. */
extern const char *const PAD_MODE_NAMES[];
extern const char *const MODE_NAMES[];
extern const char *const INDEX_NAMES[];
extern const char *const TIES_NAMES[];
extern const char *const MAX_INIT_NAMES[];
extern const char *const NAN_NAMES[];
extern const char *const REQUANT_NAMES[];
extern const char *const ROUND_NAMES[];
extern const char *const MATH_NAMES[];
extern const char *const ACC_NAMES[];
extern const char *const OPERANDS_NAMES[];
extern const char *const TRANSFORM_NAMES[];
extern const char *const BOUND_NAMES[];

enum { MAX_NAMES = 64 }; /* every value is below this */

/* An enumeration's words: such a list, or else a column of a table, which may have holes. */
struct names {
    const char *const *list;
    const char *(*of_row)(int value); /* NULL for a value that has none */
};

/* NULL if the value has no word. */
const char *name_of(struct names names, int value);

struct name_list {
    const char *words[MAX_NAMES + 1]; /* without holes, and then NULL */
};

struct name_list names_list(struct names names);

/* Writes "a, b or c". */
void words_join(char *text, size_t size, const char *const *words);

/* Fails, naming `key`, unless `value` has a word. */
refops_status check_named(const char *key, int value, struct names names, refops_error *error);

#endif
