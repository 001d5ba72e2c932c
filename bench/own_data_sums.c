/* Right ways to add a sum in f32, for own_data.py. None shares arithmetic with the library. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* As class Adder in own_data_kernels.py, which describes the fields. */
struct adder {
    int lanes, block, unit, tree, by_sign, rounds_products;
};

void multiply(const struct adder *adder, const float *x, const float *w, int64_t rows,
              int64_t columns, int64_t n, double *scratch, float *sums);

static double keep_bits(double x, uint64_t mask)
{
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits &= mask;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static double truncate_to_f32(double x)
{
    return (float)keep_bits(x, ~UINT64_C(0) << 29);
}

/* A matrix unit aligns its terms and the sum so far to the largest, and keeps 24 bits of that. */
static double add_aligned(double sum, const double *terms, int64_t count, int64_t step)
{
    double largest = fabs(sum);
    for (int64_t k = 0; k < count; k += step)
        largest = fabs(terms[k]) > largest ? fabs(terms[k]) : largest;
    if (largest == 0)
        return 0;
    const double ulp = keep_bits(largest, ~UINT64_C(0) << 52) * 0x1p-23, per_ulp = 1 / ulp;
    int64_t total = (int64_t)(sum * per_ulp);
    for (int64_t k = 0; k < count; k += step)
        total += (int64_t)(terms[k] * per_ulp);
    return truncate_to_f32((double)total * ulp);
}

static double chain(int unit, const double *terms, int64_t count, int64_t step)
{
    const int64_t span = step * (unit ? unit : 1);
    double sum = 0;
    for (int64_t k = 0; k < count; k += span) {
        if (unit > 1)
            sum = add_aligned(sum, terms + k, count - k < span ? count - k : span, step);
        else
            sum = unit ? truncate_to_f32(sum + terms[k]) : (float)(sum + terms[k]);
    }
    return sum;
}

/* Pairs terms that are half the sum apart, as a GPU's reduction does. It spoils them. */
static double tree(double *terms, int64_t count)
{
    for (; count > 1; count -= count / 2)
        for (int64_t k = 0; k < count / 2; k++)
            terms[k] = (float)(terms[k] + terms[k + count - count / 2]);
    return terms[0];
}

static double add(const struct adder *adder, double *terms, int64_t n)
{
    if (adder->tree)
        return tree(terms, n);
    if (adder->by_sign) {
        float sums[2] = {0};
        for (int64_t k = 0; k < n; k++)
            sums[terms[k] < 0] += (float)terms[k];
        return sums[0] + sums[1];
    }
    const int64_t block = adder->block ? adder->block : n;
    float total = 0;
    for (int64_t first = 0; first < n; first += block) {
        const int64_t count = n - first < block ? n - first : block;
        for (int lane = 0; lane < adder->lanes; lane++)
            total += (float)chain(adder->unit, terms + first + lane, count - lane, adder->lanes);
    }
    return total;
}

/* sums[i, j] becomes itself plus the sum of x[i, k] * w[j, k]. `scratch` holds n numbers. */
void multiply(const struct adder *adder, const float *x, const float *w, int64_t rows,
              int64_t columns, int64_t n, double *scratch, float *sums)
{
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++) {
            for (int64_t k = 0; k < n; k++) {
                const double product = (double)x[i * n + k] * w[j * n + k];
                scratch[k] = adder->rounds_products ? (float)product : product;
            }
            scratch[0] += sums[i * columns + j];
            sums[i * columns + j] = (float)add(adder, scratch, n);
        }
    }
}
