/* Addressing and element access for all the kernels. They compute in f32, whatever they store. */
#ifndef REFOPS_GPU_COMMON_CUH
#define REFOPS_GPU_COMMON_CUH

#include "kernels.h"
#include "platform.cuh"

#include <math.h>

constexpr int THREADS = 256; /* in a block, unless a kernel says otherwise */

inline int ceil_div(int dividend, int by)
{
    return (dividend - 1) / by + 1;
}

/* The upper half of an f32. CUDA and HIP each have a type for it, but not the same one. */
struct bfloat {
    uint16_t bits;
};

template <class T> struct type_tag {
    using type = T;
};

/* Calls `function` with the tag of the type that stores `dtype`. */
template <class Function> int with_element_type(refops_dtype dtype, Function function)
{
    switch (dtype) {
    case REFOPS_F16: return function(type_tag<__half>());
    case REFOPS_BF16: return function(type_tag<bfloat>());
    default: return function(type_tag<float>());
    }
}

DEVICE int thread_in_grid()
{
    return block_in_grid() * THREADS + thread_in_block();
}

DEVICE int least(int a, int b)
{
    return a < b ? a : b;
}

/* For x >= 0. */
DEVICE int quotient(int x, const divisor &by)
{
    return (int)((__umulhi((uint32_t)x, by.multiplier) + (uint32_t)x) >> by.shift);
}

/* Divides `rest`, and returns the remainder. */
DEVICE int take_digit(int &rest, const divisor &by)
{
    const int whole = rest;
    rest = quotient(whole, by);
    return whole - rest * by.value;
}

struct point {
    int n, c, d, h, w;
};

DEVICE point point_numbered(const numbering &order, int number)
{
    point at = {};
    if (order.channels_last)
        at.c = take_digit(number, order.c);
    at.w = take_digit(number, order.w);
    at.h = take_digit(number, order.h);
    at.d = take_digit(number, order.d);
    if (!order.channels_last)
        at.c = take_digit(number, order.c);
    at.n = number;
    return at;
}

DEVICE int offset_of(const image &view, const point &at)
{
    return at.n * view.n + at.c * view.c + at.d * view.d + at.h * view.h + at.w * view.w;
}

DEVICE int input_of(const axis &along, int o, int k)
{
    return o * along.stride.value - along.pad + k * along.dilation.value;
}

DEVICE bool in_image(const axis &along, int i)
{
    return (uint32_t)i < (uint32_t)along.input;
}

DEVICE float widen(float value)
{
    return value;
}

DEVICE float widen(__half value)
{
    return __half2float(value);
}

DEVICE float widen(bfloat value)
{
    return __uint_as_float((uint32_t)value.bits << 16);
}

DEVICE void narrow(float value, float &stored)
{
    stored = value;
}

DEVICE void narrow(float value, __half &stored)
{
    stored = __float2half_rn(value);
}

/* To nearest, ties to even. The carry out of a NaN's low bits would make it a number. */
DEVICE void narrow(float value, bfloat &stored)
{
    const uint32_t bits = __float_as_uint(value);
    stored.bits = (uint16_t)(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Neighbouring elements, aligned so that one instruction moves up to 16 bytes of them. */
template <class T, int LANES> struct alignas(sizeof(T) * LANES < 16 ? sizeof(T) * LANES : 16) pack {
    T lane[LANES];
};

template <class T, int LANES> DEVICE pack<T, LANES> &pack_at(const void *data, int offset)
{
    return *reinterpret_cast<pack<T, LANES> *>(static_cast<T *>(const_cast<void *>(data)) + offset);
}

template <class T> DEVICE float load(const void *data, int offset)
{
    return widen(static_cast<const T *>(data)[offset]);
}

template <class T> DEVICE void store(void *data, int offset, float value)
{
    narrow(value, static_cast<T *>(data)[offset]);
}

template <class T, int LANES> DEVICE pack<float, LANES> load_lanes(const void *data, int offset)
{
    const pack<T, LANES> stored = pack_at<T, LANES>(data, offset);
    pack<float, LANES> values;
    UNROLL
    for (int i = 0; i < LANES; i++)
        values.lane[i] = widen(stored.lane[i]);
    return values;
}

template <class T, int LANES>
DEVICE void store_lanes(void *data, int offset, const pack<float, LANES> &values)
{
    pack<T, LANES> stored;
    UNROLL
    for (int i = 0; i < LANES; i++)
        narrow(values.lane[i], stored.lane[i]);
    pack_at<T, LANES>(data, offset) = stored;
}

DEVICE float clamped(float value, const clamp &range)
{
    if (value != value)
        return range.nan;
    return value < range.min ? range.min : value > range.max ? range.max : value;
}

#endif
