/* Element types, one row each, and how their values are stored. */
#ifndef REFOPS_CORE_DTYPE_H
#define REFOPS_CORE_DTYPE_H

#include "refops/types.h"

#include <stdbool.h>

/* A binary floating-point format with subnormals, infinities and NaN. */
struct format {
    const char *name;
    int precision;    /* p: significant bits, the hidden one included */
    int min_exponent; /* of the least normal number */
    double eps;       /* 2^(1-p) */
    double least_subnormal, least_normal, largest;
};

extern const struct format FORMAT_F32, FORMAT_TF32, FORMAT_F16, FORMAT_BF16;

struct dtype {
    refops_dtype id;
    const char *name;
    int bytes;
    bool is_integer;
    bool is_operand;             /* operators compute in it */
    bool is_index;               /* index_dtype may name it */
    const struct format *format; /* of f32, f16 and bf16 */
    double lowest, highest;      /* finite; 64-bit integers stop at 2^53, where doubles do */
};

enum { DTYPE_LAST = REFOPS_F64 };

/* NULL if there is no such type. REFOPS_DTYPE_DEFAULT gives f32. */
const struct dtype *dtype_of(refops_dtype id);

/* Every value of an operand type is exactly a double, so values travel as doubles. */
double dtype_load(const struct dtype *type, const void *element);

/* `value` must be one of the type's own: this does not round. Every NaN is stored alike. */
void dtype_store(const struct dtype *type, void *element, double value);

#endif
