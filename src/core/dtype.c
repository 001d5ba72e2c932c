#include "core/dtype.h"

#include "core/integer.h"

#include <float.h>
#include <math.h>
#include <string.h>

const struct format FORMAT_F32 = {"f32", 24, -126, 0x1p-23, 0x1p-149, 0x1p-126, 0x1.fffffep127};
const struct format FORMAT_TF32 = {"tf32", 11, -126, 0x1p-10, 0x1p-136, 0x1p-126, 0x1.ffcp127};
const struct format FORMAT_TF32X3 = {"tf32x3", 22, -103, 0x1p-21, 0x1p-124, 0x1p-103, 0x1.ffcp127};
const struct format FORMAT_F16 = {"f16", 11, -14, 0x1p-10, 0x1p-24, 0x1p-14, 65504};
const struct format FORMAT_BF16 = {"bf16", 8, -126, 0x1p-7, 0x1p-133, 0x1p-126, 0x1.fep127};
const struct format FORMAT_E4M3 = {"f8e4m3", 4, -6, 0x1p-3, 0x1p-9, 0x1p-6, 448};
const struct format FORMAT_E5M2 = {"f8e5m2", 3, -14, 0x1p-2, 0x1p-16, 0x1p-14, 57344};
const struct format FORMAT_E4M3FNUZ = {"f8e4m3fnuz", 4, -7, 0x1p-3, 0x1p-10, 0x1p-7, 240};
const struct format FORMAT_E5M2FNUZ = {"f8e5m2fnuz", 3, -15, 0x1p-2, 0x1p-17, 0x1p-15, 57344};

/* clang-format off */
static const struct dtype DTYPES[DTYPE_LAST] = {
    /* name, id, storage, bytes, is_integer, is_operand, is_index, format,
     *     lowest, highest, infinity_bits, nan_bits, npy_code, python_name */
    {"f32", REFOPS_F32, STORED_FLOAT, 4, false, true, false, &FORMAT_F32,
        -0x1.fffffep127, 0x1.fffffep127, 0x7f800000, 0x7fc00000, "f4", "numpy.float32"},
    {"f16", REFOPS_F16, STORED_SHORT_FLOAT, 2, false, true, false, &FORMAT_F16,
        -65504, 65504, 0x7c00, 0x7e00, "f2", "numpy.float16"},
    {"bf16", REFOPS_BF16, STORED_SHORT_FLOAT, 2, false, true, false, &FORMAT_BF16,
        -0x1.fep127, 0x1.fep127, 0x7f80, 0x7fc0, NULL, "ml_dtypes.bfloat16"},
    {"i8", REFOPS_I8, STORED_SIGNED, 1, true, true, false, NULL,
        INT8_MIN, INT8_MAX, 0, 0, "i1", "numpy.int8"},
    {"u8", REFOPS_U8, STORED_UNSIGNED, 1, true, true, true, NULL,
        0, UINT8_MAX, 0, 0, "u1", "numpy.uint8"},
    {"i32", REFOPS_I32, STORED_SIGNED, 4, true, true, true, NULL,
        INT32_MIN, INT32_MAX, 0, 0, "i4", "numpy.int32"},
    {"i64", REFOPS_I64, STORED_SIGNED, 8, true, false, true, NULL,
        -0x1p53, 0x1p53, 0, 0, "i8", "numpy.int64"},
    {"u16", REFOPS_U16, STORED_UNSIGNED, 2, true, false, true, NULL,
        0, UINT16_MAX, 0, 0, "u2", NULL},
    {"u32", REFOPS_U32, STORED_UNSIGNED, 4, true, false, true, NULL,
        0, UINT32_MAX, 0, 0, "u4", NULL},
    {"u64", REFOPS_U64, STORED_UNSIGNED, 8, true, false, true, NULL,
        0, 0x1p53, 0, 0, "u8", NULL},
    {"i16", REFOPS_I16, STORED_SIGNED, 2, true, true, false, NULL,
        INT16_MIN, INT16_MAX, 0, 0, "i2", "numpy.int16"},
    {"f64", REFOPS_F64, STORED_DOUBLE, 8, false, false, false, NULL,
        -DBL_MAX, DBL_MAX, 0, 0, "f8", NULL},
    {"i4", REFOPS_I4, STORED_SIGNED, 1, true, false, false, NULL,
        -8, 7, 0, 0, "i1", "numpy.int8"},
    {"u4", REFOPS_U4, STORED_UNSIGNED, 1, true, false, false, NULL,
        0, 15, 0, 0, "u1", "numpy.uint8"},
    {"f8e4m3", REFOPS_F8E4M3, STORED_SHORT_FLOAT, 1, false, true, false, &FORMAT_E4M3,
        -448, 448, 0, 0x7f, NULL, "ml_dtypes.float8_e4m3fn"},
    {"f8e5m2", REFOPS_F8E5M2, STORED_SHORT_FLOAT, 1, false, true, false, &FORMAT_E5M2,
        -57344, 57344, 0x7c, 0x7e, NULL, "ml_dtypes.float8_e5m2"},
    {"f8e4m3fnuz", REFOPS_F8E4M3FNUZ, STORED_SHORT_FLOAT, 1, false, true, false, &FORMAT_E4M3FNUZ,
        -240, 240, 0, 0x80, NULL, "ml_dtypes.float8_e4m3fnuz"},
    {"f8e5m2fnuz", REFOPS_F8E5M2FNUZ, STORED_SHORT_FLOAT, 1, false, true, false, &FORMAT_E5M2FNUZ,
        -57344, 57344, 0, 0x80, NULL, "ml_dtypes.float8_e5m2fnuz"},
};
/* clang-format on */

const struct dtype *dtype_of(refops_dtype id)
{
    if ((unsigned)id > DTYPE_LAST)
        return NULL;
    return &DTYPES[id == REFOPS_DTYPE_DEFAULT ? 0 : id - 1];
}

const char *operand_dtype_name(int id)
{
    const struct dtype *type = id > 0 ? dtype_of((refops_dtype)id) : NULL;
    return type && type->is_operand ? type->name : NULL;
}

const struct dtype *dtype_of_sums(const struct dtype *input)
{
    return dtype_of(input->id == REFOPS_I16 ? REFOPS_I64 : REFOPS_I32);
}

int64_t dtype_array_bytes(const struct dtype *type, int64_t count)
{
    return dtype_is_packed(type) ? ceil_div(count, 2) : saturating_mul(count, type->bytes);
}

union element {
    float f32;
    double f64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
};

/* A copy of constant size is one move at any alignment. */
uint64_t dtype_load_bits(const struct dtype *type, const void *element)
{
    union element stored;
    switch (type->bytes) {
    case 1: memcpy(&stored, element, 1); return stored.u8;
    case 2: memcpy(&stored, element, 2); return stored.u16;
    case 4: memcpy(&stored, element, 4); return stored.u32;
    default: memcpy(&stored, element, 8); return stored.u64;
    }
}

void dtype_store_bits(const struct dtype *type, void *element, uint64_t bits)
{
    switch (type->bytes) {
    case 1: memcpy(element, &(uint8_t){(uint8_t)bits}, 1); break;
    case 2: memcpy(element, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(element, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(element, &bits, 8); break;
    }
}

static uint64_t sign_bit(const struct dtype *type)
{
    return (uint64_t)1 << (8 * type->bytes - 1);
}

/* Moved into an f32's fields, a short float (subnormal or not) is too small by this factor. */
static double bias_gap(const struct format *format)
{
    return format->least_normal * 0x1p126;
}

static double short_float_value(const struct dtype *type, uint64_t bits)
{
    const uint32_t magnitude = (uint32_t)(bits & ~sign_bit(type));
    const uint32_t sign = bits != magnitude;
    const union element moved = {.u32 = sign << 31 | magnitude << (24 - type->format->precision)};
    const double value = moved.f32 * bias_gap(type->format);
    if (type->infinity_bits && magnitude == type->infinity_bits)
        return sign ? -INFINITY : INFINITY;
    return fabs(value) <= type->highest && bits != type->nan_bits ? value : NAN;
}

static uint64_t short_float_bits(const struct dtype *type, double value)
{
    if (isnan(value) || (isinf(value) && !type->infinity_bits))
        return type->nan_bits;
    if (value == 0 && dtype_is_fnuz(type))
        return 0;
    const union element moved = {.f32 = (float)(fabs(value) / bias_gap(type->format))};
    const uint32_t magnitude =
        isinf(value) ? type->infinity_bits : moved.u32 >> (24 - type->format->precision);
    return signbit(value) ? magnitude | sign_bit(type) : magnitude;
}

double dtype_load(const struct dtype *type, const void *element)
{
    const uint64_t bits = dtype_load_bits(type, element);
    switch (type->storage) {
    case STORED_SIGNED: return (double)(int64_t)((bits ^ sign_bit(type)) - sign_bit(type));
    case STORED_UNSIGNED: return (double)bits;
    case STORED_FLOAT: return (union element){.u32 = (uint32_t)bits}.f32;
    case STORED_DOUBLE: return (union element){.u64 = bits}.f64;
    case STORED_SHORT_FLOAT: break;
    }
    return short_float_value(type, bits);
}

void dtype_store(const struct dtype *type, void *element, double value)
{
    if (isnan(value))
        value = NAN; /* processors disagree on the sign of a NaN that they make */
    uint64_t bits = 0;
    switch (type->storage) {
    case STORED_SIGNED: bits = (uint64_t)(int64_t)value; break;
    case STORED_UNSIGNED: bits = (uint64_t)value; break;
    case STORED_FLOAT: bits = (union element){.f32 = (float)value}.u32; break;
    case STORED_DOUBLE: bits = (union element){.f64 = value}.u64; break;
    case STORED_SHORT_FLOAT: bits = short_float_bits(type, value); break;
    }
    dtype_store_bits(type, element, bits);
}

double dtype_load_at(const struct dtype *type, const void *array, int64_t offset)
{
    if (!dtype_is_packed(type))
        return dtype_load(type, (const char *)array + offset * type->bytes);
    const int byte = ((const uint8_t *)array)[floor_div(offset, 2)];
    const int nibble = offset % 2 ? byte >> 4 : byte & 15;
    return nibble > type->highest ? nibble - 16 : nibble;
}

void dtype_store_at(const struct dtype *type, void *array, int64_t offset, double value)
{
    if (!dtype_is_packed(type)) {
        dtype_store(type, (char *)array + offset * type->bytes, value);
        return;
    }
    uint8_t *byte = (uint8_t *)array + floor_div(offset, 2);
    const int nibble = (int)value & 15;
    *byte = (uint8_t)(offset % 2 ? (*byte & 0x0f) | nibble << 4 : (*byte & 0xf0) | nibble);
}
