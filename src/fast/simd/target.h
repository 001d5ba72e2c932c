/* Compiles the functions between two marks for more than the build's own instruction set. */
#ifndef REFOPS_FAST_SIMD_TARGET_H
#define REFOPS_FAST_SIMD_TARGET_H

/* The kernels' own includes, which must stay outside the marks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PRAGMA(words) _Pragma(#words)
#ifdef __clang__
#define BEGIN_TARGET(features)                                                                     \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC push_options) PRAGMA(GCC target(features))
#define END_TARGET PRAGMA(GCC pop_options)
#endif

#endif
