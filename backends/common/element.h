/* Slow, general access to a resolved call's tensors, for simple kernels and fallbacks.
 * It shares no code with the oracle, and compiles as C and as C++. */
#ifndef REFOPS_BACKENDS_ELEMENT_H
#define REFOPS_BACKENDS_ELEMENT_H

#include <refops.h>

#include <string.h>

static inline size_t element_bytes(refops_dtype dtype)
{
    switch (dtype) {
    case REFOPS_I8:
    case REFOPS_U8: return 1;
    case REFOPS_F16:
    case REFOPS_BF16:
    case REFOPS_I16:
    case REFOPS_U16: return 2;
    case REFOPS_I64:
    case REFOPS_U64:
    case REFOPS_F64: return 8;
    default: return 4;
    }
}

static inline int is_float(refops_dtype dtype)
{
    return dtype == REFOPS_F32 || dtype == REFOPS_F16 || dtype == REFOPS_BF16;
}

static inline int64_t element_count(const refops_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

/* The stride of a layout's letter (of its outer part, if it is blocked); 0 if it has none. */
static inline int64_t letter_stride(const refops_tensor *tensor, char letter)
{
    const char *found = strchr(tensor->layout, letter);
    return found ? tensor->strides[found - tensor->layout] : 0;
}

/* In elements. For a filter, n is the output channel over all groups and c the input channel
 * within its group. Unused spatial coordinates are 0. */
static inline int64_t element_offset(const refops_tensor *tensor, int64_t n, int64_t c, int64_t d,
                                     int64_t h, int64_t w)
{
    int64_t offset = 0;
    /* From the innermost axis out, each takes its digit of a coordinate; g takes what o leaves. */
    for (int groups = 0; groups <= 1; groups++) {
        int axis = tensor->rank;
        for (size_t i = strlen(tensor->layout); i-- > 0;) {
            const char letter = tensor->layout[i];
            if (letter <= '9')
                continue;
            axis--;
            if ((letter == 'g') != groups)
                continue;
            int64_t *rest = letter == 'w'                    ? &w
                            : letter == 'h'                  ? &h
                            : letter == 'd'                  ? &d
                            : letter == 'c' || letter == 'i' ? &c
                                                             : &n;
            offset += *rest % tensor->shape[axis] * tensor->strides[axis];
            *rest /= tensor->shape[axis];
        }
    }
    return offset;
}

/* Of the element that is number `position` in stored row-major order, such as a bias's. */
static inline int64_t position_offset(const refops_tensor *tensor, int64_t position)
{
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    return offset;
}

static inline float float_from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_to_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float half_to_float(uint16_t half)
{
    const uint32_t exponent = half >> 10 & 31U, fraction = half & 1023U;
    const float size =
        exponent == 0
            ? (float)fraction / 16777216.0F
            : float_from_bits((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return half & 0x8000 ? -size : size;
}

/* To nearest, ties to even. */
static inline uint16_t float_to_half(float value)
{
    const uint32_t sign = float_to_bits(value) >> 16 & 0x8000U;
    const uint32_t size = float_to_bits(value) & 0x7fffffffU;
    if (size >= 0x47800000U) /* 65536 or more, or NaN */
        return (uint16_t)(sign | (size > 0x7f800000U ? 0x7e00U : 0x7c00U));
    if (size < 0x38800000U) /* below 2^-14: floats near 0.5 have a subnormal half's spacing */
        return (uint16_t)(sign | (float_to_bits(float_from_bits(size) + 0.5F) & 0x7ffU));
    return (uint16_t)(sign | (size - (112U << 23) + 0xfffU + (size >> 13 & 1U)) >> 13);
}

static inline uint16_t float_to_bfloat(float value)
{
    const uint32_t bits = float_to_bits(value);
    if ((bits & 0x7fffffffU) > 0x7f800000U)
        return 0x7fc0;
    return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

static inline float load_float(const refops_tensor *tensor, int64_t offset)
{
    if (tensor->dtype == REFOPS_F32)
        return ((const float *)tensor->data)[offset];
    const uint16_t bits = ((const uint16_t *)tensor->data)[offset];
    return tensor->dtype == REFOPS_F16 ? half_to_float(bits)
                                       : float_from_bits((uint32_t)bits << 16);
}

static inline void store_float(const refops_tensor *tensor, int64_t offset, float value)
{
    if (tensor->dtype == REFOPS_F32)
        ((float *)tensor->data)[offset] = value;
    else
        ((uint16_t *)tensor->data)[offset] =
            tensor->dtype == REFOPS_F16 ? float_to_half(value) : float_to_bfloat(value);
}

static inline int64_t load_integer(const refops_tensor *tensor, int64_t offset)
{
    switch (tensor->dtype) {
    case REFOPS_I8: return ((const int8_t *)tensor->data)[offset];
    case REFOPS_U8: return ((const uint8_t *)tensor->data)[offset];
    case REFOPS_I4:
    case REFOPS_U4: {
        const int nibble = ((const uint8_t *)tensor->data)[offset >> 1] >> 4 * (offset & 1) & 15;
        return tensor->dtype == REFOPS_I4 && nibble > 7 ? nibble - 16 : nibble;
    }
    case REFOPS_I16: return ((const int16_t *)tensor->data)[offset];
    case REFOPS_U16: return ((const uint16_t *)tensor->data)[offset];
    case REFOPS_I32: return ((const int32_t *)tensor->data)[offset];
    case REFOPS_U32: return ((const uint32_t *)tensor->data)[offset];
    default: return ((const int64_t *)tensor->data)[offset];
    }
}

/* Keeps the low bits; it does not saturate. */
static inline void store_integer(const refops_tensor *tensor, int64_t offset, int64_t value)
{
    switch (element_bytes(tensor->dtype)) {
    case 1: ((uint8_t *)tensor->data)[offset] = (uint8_t)value; break;
    case 2: ((uint16_t *)tensor->data)[offset] = (uint16_t)value; break;
    case 4: ((uint32_t *)tensor->data)[offset] = (uint32_t)value; break;
    default: ((int64_t *)tensor->data)[offset] = value; break;
    }
}

#endif
