/* Which format of the case line brought each operator, key and value. A folder says the latest
 * format that it uses, and a backend gets nothing later than its own unless it names it. */
#ifndef REFOPS_CASE_FORMAT_H
#define REFOPS_CASE_FORMAT_H

#include "case/spec.h"

/* Whatever format.c does not list is in the format after its last. */
enum { LISTED_FORMATS = 2, UNLISTED_FORMAT = LISTED_FORMATS + 1 };

int format_of_op(refops_op op);
int format_of_chains(void);
int format_of_mixes(void); /* of integers beside floats */
int format_of_key(enum key key);
int format_of_value(refops_op op, enum key key, double value);

/* Of the way in which its dtypes are combined. */
int format_of_types(const struct case_spec *spec);

/* The latest of all these. */
int case_format(const struct case_spec *spec);

/* The latest that this build has anything of. */
int format_newest(void);

/* An operator, with KEY_COUNT, or else a value of one of its keys. */
struct addition {
    refops_op op;
    enum key key;
    double value;
};

/* Writes up to `capacity` of those that came after the format, and returns how many there are.
 * They hold every word and dtype, and a few values of each number. */
size_t additions_since(int format, struct addition *additions, size_t capacity);

#endif
