/* Element types, one row each, and how their values are stored. */
#ifndef REFOPS_CORE_DTYPE_H
#define REFOPS_CORE_DTYPE_H

#include "refops/types.h"

#include <stdbool.h>

/* A binary floating-point format with subnormals. Rounding past `largest` gives an infinity, even
 * where a dtype cannot store one. */
struct format {
    const char *name;
    int precision;    /* p: significant bits, the hidden one included */
    int min_exponent; /* of the least normal number */
    double eps;       /* 2^(1-p) */
    double least_subnormal, least_normal, largest;
};

extern const struct format FORMAT_F32, FORMAT_TF32, FORMAT_F16, FORMAT_BF16;
extern const struct format FORMAT_E4M3, FORMAT_E5M2, FORMAT_E4M3FNUZ, FORMAT_E5M2FNUZ;

/* The sum of two tf32 numbers. Below 2^-103 the lower of them may be subnormal. */
extern const struct format FORMAT_TF32X3;

enum storage {
    STORED_SIGNED, /* two's complement */
    STORED_UNSIGNED,
    STORED_FLOAT,
    STORED_DOUBLE,
    STORED_SHORT_FLOAT /* as a float is, with the narrower fields of its format */
};

struct dtype {
    const char *name;
    refops_dtype id;
    enum storage storage;
    int bytes;
    bool is_integer;
    bool is_operand;             /* operators compute in it */
    bool is_index;               /* index_dtype may name it */
    const struct format *format; /* of a floating-point operand */
    double lowest, highest;      /* finite; 64-bit integers stop at 2^53, where doubles do */
    /* With a format: the bits of +inf, or 0 if it has none, and of the NaN that is written. Any
     * other bits beyond `highest` are a NaN too. The fnuz types' NaN stands in the place of -0. */
    uint32_t infinity_bits, nan_bits;
    const char *npy_code;    /* NULL if NumPy has no such type, and files hold its bits */
    const char *python_name; /* of an operand */
};

enum { DTYPE_LAST = REFOPS_F8E5M2FNUZ };

/* NULL if there is no such type. REFOPS_DTYPE_DEFAULT gives f32. */
const struct dtype *dtype_of(refops_dtype id);

static inline bool dtype_is_fp8(const struct dtype *type)
{
    return type->format && type->bytes == 1;
}

static inline bool dtype_is_fnuz(const struct dtype *type)
{
    return type->nan_bits == 0x80;
}

/* For struct names: the name of a type that operators compute in, or else NULL. */
const char *operand_dtype_name(int id);

/* What a forward convolution of that integer type sums in: i64 for i16, and else i32. */
const struct dtype *dtype_of_sums(const struct dtype *input);

/* In memory, two elements of a packed type share a byte, low nibble first. One that stands alone,
 * as in a .npy file or for dtype_load, has a whole byte. */
static inline bool dtype_is_packed(const struct dtype *type)
{
    return type->is_integer && type->highest - type->lowest < 16;
}

/* Of so many elements in memory. It saturates. */
int64_t dtype_array_bytes(const struct dtype *type, int64_t count);

/* Every value of an operand type is exactly a double, so values travel as doubles. */
double dtype_load(const struct dtype *type, const void *element);

/* `value` must be one of the type's own: this does not round. Every NaN is stored alike. */
void dtype_store(const struct dtype *type, void *element, double value);

/* The same for the element at `offset`, of either sign, in an array. */
double dtype_load_at(const struct dtype *type, const void *array, int64_t offset);
void dtype_store_at(const struct dtype *type, void *array, int64_t offset, double value);

/* An element as an unsigned integer of its size. */
uint64_t dtype_load_bits(const struct dtype *type, const void *element);
void dtype_store_bits(const struct dtype *type, void *element, uint64_t bits);

#endif
