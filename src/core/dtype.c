#include "core/dtype.h"

#include <math.h>
#include <string.h>

const struct format FORMAT_F32 = {"f32", 24, -126, 0x1p-23, 0x1p-149, 0x1p-126, 0x1.fffffep127};
const struct format FORMAT_TF32 = {"tf32", 11, -126, 0x1p-10, 0x1p-136, 0x1p-126, 0x1.ffcp127};
const struct format FORMAT_F16 = {"f16", 11, -14, 0x1p-10, 0x1p-24, 0x1p-14, 65504};
const struct format FORMAT_BF16 = {"bf16", 8, -126, 0x1p-7, 0x1p-133, 0x1p-126, 0x1.fep127};

static const struct dtype DTYPES[DTYPE_LAST] = {
    /* id, name, bytes, is_integer, is_operand, is_index, format, lowest, highest */
    {REFOPS_F32, "f32", 4, false, true, false, &FORMAT_F32, -0x1.fffffep127, 0x1.fffffep127},
    {REFOPS_F16, "f16", 2, false, true, false, &FORMAT_F16, -65504, 65504},
    {REFOPS_BF16, "bf16", 2, false, true, false, &FORMAT_BF16, -0x1.fep127, 0x1.fep127},
    {REFOPS_I8, "i8", 1, true, true, false, NULL, INT8_MIN, INT8_MAX},
    {REFOPS_U8, "u8", 1, true, true, true, NULL, 0, UINT8_MAX},
    {REFOPS_I32, "i32", 4, true, true, true, NULL, INT32_MIN, INT32_MAX},
    {REFOPS_I64, "i64", 8, true, false, true, NULL, -0x1p53, 0x1p53},
    {REFOPS_U16, "u16", 2, true, false, true, NULL, 0, UINT16_MAX},
    {REFOPS_U32, "u32", 4, true, false, true, NULL, 0, UINT32_MAX},
    {REFOPS_U64, "u64", 8, true, false, true, NULL, 0, 0x1p53},
    {REFOPS_I16, "i16", 2, true, false, false, NULL, INT16_MIN, INT16_MAX},
    {REFOPS_F64, "f64", 8, false, false, false, NULL, -0x1.fffffffffffffp1023,
     0x1.fffffffffffffp1023},
};

const struct dtype *dtype_of(refops_dtype id)
{
    if ((unsigned)id > DTYPE_LAST)
        return NULL;
    return &DTYPES[id == REFOPS_DTYPE_DEFAULT ? 0 : id - 1];
}

union element {
    float f32;
    double f64;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
};

/* f16 is a sign, 5 exponent bits biased by 15, and 10 fraction bits. */
enum { F16_SIGN = 0x8000, F16_INFINITY = 0x7c00, F16_NAN = 0x7e00, F16_FRACTION_BITS = 10 };

/* Moved into an f32's fields, an f16 (subnormal or not) is too small by the biases' difference. */
static const double F16_BIAS_GAP = 0x1p112;
enum { F16_TO_F32_SHIFT = 23 - F16_FRACTION_BITS };

static double f16_value(uint16_t bits)
{
    const uint32_t magnitude = bits & ~(uint32_t)F16_SIGN;
    if (magnitude > F16_INFINITY)
        return NAN;
    const union element moved = {.u32 = magnitude << F16_TO_F32_SHIFT};
    const double size = magnitude == F16_INFINITY ? INFINITY : moved.f32 * F16_BIAS_GAP;
    return bits & F16_SIGN ? -size : size;
}

static uint16_t f16_bits(double value)
{
    if (isnan(value))
        return F16_NAN;
    const union element moved = {.f32 = (float)(fabs(value) / F16_BIAS_GAP)};
    const uint32_t magnitude = isinf(value) ? F16_INFINITY : moved.u32 >> F16_TO_F32_SHIFT;
    return (uint16_t)(signbit(value) ? magnitude | F16_SIGN : magnitude);
}

/* A copy of constant size is one move at any alignment. */
static void copy_element(void *to, const void *from, int bytes)
{
    switch (bytes) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

double dtype_load(const struct dtype *type, const void *element)
{
    union element stored = {.u64 = 0};
    copy_element(&stored, element, type->bytes);
    switch (type->id) {
    case REFOPS_F16: return f16_value(stored.u16);
    case REFOPS_BF16: return (union element){.u32 = (uint32_t)stored.u16 << 16}.f32;
    case REFOPS_I8: return stored.i8;
    case REFOPS_U8: return stored.u8;
    case REFOPS_I16: return stored.i16;
    case REFOPS_U16: return stored.u16;
    case REFOPS_I32: return stored.i32;
    case REFOPS_U32: return stored.u32;
    case REFOPS_I64: return (double)stored.i64;
    case REFOPS_U64: return (double)stored.u64;
    case REFOPS_F64: return stored.f64;
    default: return stored.f32;
    }
}

void dtype_store(const struct dtype *type, void *element, double value)
{
    if (isnan(value))
        value = NAN; /* processors disagree on the sign of a NaN that they make */
    union element stored = {.f32 = (float)value};
    switch (type->id) {
    case REFOPS_F16: stored.u16 = f16_bits(value); break;
    case REFOPS_BF16: stored.u16 = (uint16_t)(stored.u32 >> 16); break;
    case REFOPS_I8: stored.i8 = (int8_t)value; break;
    case REFOPS_U8: stored.u8 = (uint8_t)value; break;
    case REFOPS_I16: stored.i16 = (int16_t)value; break;
    case REFOPS_U16: stored.u16 = (uint16_t)value; break;
    case REFOPS_I32: stored.i32 = (int32_t)value; break;
    case REFOPS_U32: stored.u32 = (uint32_t)value; break;
    case REFOPS_I64: stored.i64 = (int64_t)value; break;
    case REFOPS_U64: stored.u64 = (uint64_t)value; break;
    case REFOPS_F64: stored.f64 = value; break;
    default: break;
    }
    copy_element(element, &stored, type->bytes);
}
