/* The kernels for x86-64 with AVX2 and FMA. */
#include "fast/kernels.h"

#ifdef __x86_64__
#include "fast/simd/target.h"

#include <immintrin.h>

BEGIN_TARGET("avx2,fma")
#define KERNELS_NAME "avx2"
enum { LANES = 4, REGISTERS = 16, PAIRS_ARE_QUICK = true };
#include "fast/simd/lanes.h"

INLINE doubles multiply_add(doubles a, doubles b, doubles c)
{
    return _mm256_fmadd_pd(a, b, c);
}

INLINE wide_floats multiply_add_floats(wide_floats a, wide_floats b, wide_floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE wide_ints multiply_pairs(wide_ints a, wide_ints b)
{
    return (wide_ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

INLINE wide_shorts multiply_bytes(wide_shorts a, wide_shorts b)
{
    return (wide_shorts)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}

INLINE doubles lesser(doubles a, doubles b)
{
    return _mm256_min_pd(a, b);
}

INLINE doubles greater(doubles a, doubles b)
{
    return _mm256_max_pd(a, b);
}

INLINE wide_bytes lesser_bytes(wide_bytes a, wide_bytes b)
{
    return (wide_bytes)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

INLINE doubles choose(masks condition, doubles if_true, doubles if_false)
{
    return _mm256_blendv_pd(if_false, if_true, (doubles)condition);
}

INLINE unsigned lane_bits(masks condition)
{
    return (unsigned)_mm256_movemask_pd((doubles)condition);
}

INLINE bool any(masks condition)
{
    return lane_bits(condition) != 0;
}

INLINE floats half_of(wide_floats x, bool upper)
{
    return upper ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x);
}

INLINE doubles from_floats(floats x)
{
    return _mm256_cvtps_pd(x);
}

INLINE floats to_floats(doubles x)
{
    return _mm256_cvtpd_ps(x);
}

INLINE doubles from_ints(ints x)
{
    return _mm256_cvtepi32_pd((__m128i)x);
}

INLINE ints to_ints(doubles x)
{
    return (ints)_mm256_cvttpd_epi32(x);
}

#include "fast/simd/table.h"
END_TARGET
#endif

const struct kernels *kernels_avx2(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &KERNELS;
#endif
    return NULL;
}
