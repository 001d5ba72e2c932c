/* The vector types for LANES lanes, and the few operations that each instruction set supplies. */
#ifndef REFOPS_FAST_SIMD_LANES_H
#define REFOPS_FAST_SIMD_LANES_H

#include <stdbool.h>
#include <stdint.h>

/* A kernel is written once, and made special by calling it with constant arguments. */
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define OUTLINE static __attribute__((noinline))

/* For a loop whose count is a constant once it is inlined. Given a number, Clang would unroll it
 * before that, and then leave the sums in memory. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif
#define UNROLL_TWICE _Pragma("GCC unroll 2")

typedef double doubles __attribute__((vector_size(8 * LANES)));
typedef int64_t masks
    __attribute__((vector_size(8 * LANES))); /* all ones where a comparison holds */
typedef uint64_t words __attribute__((vector_size(8 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));
typedef float wide_floats __attribute__((vector_size(8 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef int32_t wide_ints __attribute__((vector_size(8 * LANES)));
typedef int16_t wide_shorts __attribute__((vector_size(8 * LANES)));
typedef uint8_t wide_bytes __attribute__((vector_size(8 * LANES)));

/* a * b + c. Every use is right whether or not the product is rounded. */
INLINE doubles multiply_add(doubles a, doubles b, doubles c);
INLINE wide_floats multiply_add_floats(wide_floats a, wide_floats b, wide_floats c);

/* A lane holds two int16. This adds the product of the low ones and that of the high ones. */
INLINE wide_ints multiply_pairs(wide_ints a, wide_ints b);
/* The same for two uint8 of a and two int8 of b. Every use has a sum that fits. */
INLINE wide_shorts multiply_bytes(wide_shorts a, wide_shorts b);

/* a < b ? a : b, and a > b ? a : b. So they give b for equal zeros, and if either is NaN. */
INLINE doubles lesser(doubles a, doubles b);
INLINE doubles greater(doubles a, doubles b);
INLINE wide_bytes lesser_bytes(wide_bytes a, wide_bytes b);

INLINE doubles choose(masks condition, doubles if_true, doubles if_false);
INLINE bool any(masks condition);
INLINE unsigned lane_bits(masks condition); /* bit i is lane i */

INLINE floats half_of(wide_floats x, bool upper);
INLINE doubles from_floats(floats x);
INLINE floats to_floats(doubles x); /* to nearest, ties to even */
INLINE doubles from_ints(ints x);
INLINE ints to_ints(doubles x); /* of whole numbers that fit */

#endif
