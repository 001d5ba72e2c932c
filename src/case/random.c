#include "case/random.h"

#include <math.h>
#include <string.h>

uint64_t draw_stream(uint64_t seed, const char *name)
{
    uint64_t stream = draw_bits(seed, 0);
    for (; *name; name++)
        stream = draw_bits(stream, (unsigned char)*name);
    return stream;
}

/* Highest power first. */
static inline double quintic(const double c[6], double x)
{
    return ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5];
}

/* C libraries differ in log's last bit. With x = f * 2^e and z = (f-1)/(f+1), which is at most 1/3
 * in size, ln x = e ln 2 + 2 z (1 + z^2/3 + z^4/5 + ...); twelve terms give thirteen digits. */
static double portable_log(double x)
{
    static const double EARLY[] = {1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1};
    static const double LATE[] = {1.0 / 23, 1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15, 1.0 / 13};
    int exponent;
    const double fraction = frexp(x, &exponent);
    const double z = (fraction - 1) / (fraction + 1), z2 = z * z, z6 = z2 * z2 * z2;
    return exponent * 0x1.62e42fefa39efp-1 +
           2 * z * (quintic(EARLY, z2) + z6 * z6 * quintic(LATE, z2));
}

/* Peter Acklam's rational approximations, whose relative error is 1.2e-9. */
static const double TAIL = 0.02425;

static inline double middle_quantile(double p)
{
    static const double ABOVE[] = {-3.969683028665376e1, 2.209460984245205e2,  -2.759285104469687e2,
                                   1.383577518672690e2,  -3.066479806614716e1, 2.506628277459239};
    static const double BELOW[] = {-5.447609879822406e1, 1.615858368580409e2,  -1.556989798598866e2,
                                   6.680131188771972e1,  -1.328068155288572e1, 1};
    const double offset = p - 0.5;
    return offset * quintic(ABOVE, offset * offset) / quintic(BELOW, offset * offset);
}

static double tail_quantile(double p)
{
    static const double ABOVE[] = {-7.784894002430293e-3, -3.223964580411365e-1, -2.400758277161838,
                                   -2.549732539343734,    4.374664141464968,     2.938163982698783};
    static const double BELOW[] = {
        0, 7.784695709041462e-3, 3.224671290700398e-1, 2.445134137142996, 3.754408661907416, 1};
    const double offset = p - 0.5;
    const double depth = sqrt(-2 * portable_log(offset < 0 ? p : 1 - p));
    return copysign(quintic(ABOVE, depth) / quintic(BELOW, depth), offset);
}

/* The middle formula goes over a whole block without a branch, which compilers turn into vector
 * code. The few values in the tails are then done again. */
void normal_quantiles(double *values, int count)
{
    enum { BLOCK = 128 };
    for (int first = 0; first < count; first += BLOCK) {
        const int size = count - first < BLOCK ? count - first : BLOCK;
        double p[BLOCK] = {0}, x[BLOCK];
        memcpy(p, values + first, (size_t)size * sizeof *p);
        for (int i = 0; i < BLOCK; i++)
            x[i] = middle_quantile(p[i]);
        int tails[BLOCK], tail_count = 0;
        for (int i = 0; i < size; i++) {
            tails[tail_count] = i;
            tail_count += fabs(p[i] - 0.5) > 0.5 - TAIL;
        }
        for (int i = 0; i < tail_count; i++)
            x[tails[i]] = tail_quantile(p[tails[i]]);
        memcpy(values + first, x, (size_t)size * sizeof *x);
    }
}
