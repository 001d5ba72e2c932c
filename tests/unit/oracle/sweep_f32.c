/* Checks the activations at every f32 argument, or at every STEP-th: sweep_f32 [STEP].
 * The C library's doubles settle all but those within 2^-44 of a rounding boundary; MPFR
 * settles these, and every disagreement. */
#include "core/names.h"
#include "numeric/activation.h"
#include "support/rational.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double estimate(refops_fn act, double x)
{
    switch (act) {
    case REFOPS_SIGMOID: return 1 / (1 + exp(-x));
    case REFOPS_TANH: return tanh(x);
    case REFOPS_HSWISH: return x * fmin(fmax(x + 3, 0), 6) / 6 + 0.0;
    case REFOPS_SILU: return x / (1 + exp(-x));
    case REFOPS_GELU: return x * erfc(-x / sqrt(2)) / 2;
    case REFOPS_GELU_TANH: return x / (1 + exp(-1.5957691216057308 * (x + 0.044715 * x * x * x)));
    case REFOPS_MISH: return x * tanh(log1p(exp(x)));
    case REFOPS_SOFTPLUS: return fmax(x, 0) + log1p(exp(-fabs(x)));
    case REFOPS_ELU: return x > 0 ? x : expm1(x);
    case REFOPS_LEAKY_RELU: return x > 0 ? x : x * 0.01F;
    case REFOPS_HARDSIGMOID: return fmin(fmax(x + 3, 0), 6) / 6;
    default: return NAN; /* MPFR settles them all */
    }
}

static bool rounds_correctly(refops_fn fn, double x)
{
    const struct act act =
        act_of(fn, 0, &(struct numerics){.acc = &FORMAT_F32}, dtype_of(REFOPS_F32));
    const float got = (float)activation_exact(act, x);
    const double y = estimate(fn, x);
    if ((float)(y * (1 - 0x1p-44)) == got && (float)(y * (1 + 0x1p-44)) == got)
        return true;
    return same_number(got, rational_activation(act, x, &FORMAT_F32, TIES_TO_EVEN));
}

int main(int argc, char **argv)
{
    const long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    long long passed = 0, failed = 0;
    for (refops_fn act = 0; (int)act < FUNCTION_COUNT && step > 0; act++) {
        if (fn_is_binary(act) || !fn_is_inexact(act))
            continue;
        for (uint64_t pattern = 0; pattern <= UINT32_MAX; pattern += step) {
            const uint32_t bits = (uint32_t)pattern;
            const double x = dtype_load(dtype_of(REFOPS_F32), &bits);
            if (!isfinite(x))
                continue;
            if (rounds_correctly(act, x))
                passed++;
            else if (failed++ < 20)
                printf("%s(%a) is misrounded\n", FUNCTIONS[act].name, x);
        }
    }
    printf("%lld passed, %lld failed, 0 skipped\n", passed, failed);
    return failed || !passed;
}
