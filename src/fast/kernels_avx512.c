/* The kernels for x86-64 with AVX-512. */
#include "fast/kernels.h"

#ifdef __x86_64__
#include "fast/simd/target.h"

#include <immintrin.h>

BEGIN_TARGET("avx512f,avx512bw,avx512dq,avx512vl")
#define KERNELS_NAME "avx512"
enum { LANES = 8, REGISTERS = 32, PAIRS_ARE_QUICK = true };
#include "fast/simd/lanes.h"

INLINE doubles multiply_add(doubles a, doubles b, doubles c)
{
    return _mm512_fmadd_pd(a, b, c);
}

INLINE wide_floats multiply_add_floats(wide_floats a, wide_floats b, wide_floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE wide_ints multiply_pairs(wide_ints a, wide_ints b)
{
    return (wide_ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

INLINE wide_shorts multiply_bytes(wide_shorts a, wide_shorts b)
{
    return (wide_shorts)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
}

INLINE doubles lesser(doubles a, doubles b)
{
    return _mm512_min_pd(a, b);
}

INLINE doubles greater(doubles a, doubles b)
{
    return _mm512_max_pd(a, b);
}

INLINE wide_bytes lesser_bytes(wide_bytes a, wide_bytes b)
{
    return (wide_bytes)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

INLINE doubles choose(masks condition, doubles if_true, doubles if_false)
{
    return _mm512_mask_blend_pd(_mm512_movepi64_mask((__m512i)condition), if_false, if_true);
}

INLINE unsigned lane_bits(masks condition)
{
    return _mm512_movepi64_mask((__m512i)condition);
}

INLINE bool any(masks condition)
{
    return lane_bits(condition) != 0;
}

INLINE floats half_of(wide_floats x, bool upper)
{
    return upper ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x);
}

INLINE doubles from_floats(floats x)
{
    return _mm512_cvtps_pd(x);
}

INLINE floats to_floats(doubles x)
{
    return _mm512_cvtpd_ps(x);
}

INLINE doubles from_ints(ints x)
{
    return _mm512_cvtepi32_pd((__m256i)x);
}

INLINE ints to_ints(doubles x)
{
    return (ints)_mm512_cvttpd_epi32(x);
}

#include "fast/simd/table.h"
END_TARGET
#endif

const struct kernels *kernels_avx512(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &KERNELS;
#endif
    return NULL;
}
