/* The scalar rivals of the NEON inner loops, for neon_cycles.sh. Each is written for one shape, and
 * is compiled without vectorising. They are read, and never run. */
#include <math.h>
#include <stdint.h>

float scalar_conv_f32(const float *src, const int64_t *offsets, const float *weights,
                      int64_t terms);
int32_t scalar_conv_i8(const int8_t *src, const int8_t *weights, int64_t terms);
void scalar_max_f32(const float *const *rows, float *restrict dst, int64_t width);
void scalar_avg_f32(const float *const *rows, float *restrict dst, int64_t width);
void scalar_max_i8(const int8_t *const *rows, int8_t *restrict dst, int64_t width);

float scalar_conv_f32(const float *src, const int64_t *offsets, const float *weights, int64_t terms)
{
    float sum = 0;
    for (int64_t term = 0; term < terms; term++)
        sum = fmaf(src[offsets[term]], weights[term], sum);
    return sum;
}

int32_t scalar_conv_i8(const int8_t *src, const int8_t *weights, int64_t terms)
{
    int32_t sum = 0;
    for (int64_t term = 0; term < terms; term++)
        sum += src[term] * weights[term];
    return sum;
}

/* The pooling windows are 3x3, at stride 2. */

void scalar_max_f32(const float *const *rows, float *restrict dst, int64_t width)
{
    for (int64_t ow = 0; ow < width; ow++) {
        float best = rows[0][2 * ow];
#pragma GCC unroll 8
        for (int tap = 1; tap < 9; tap++)
            best = fmaxf(best, rows[tap / 3][2 * ow + tap % 3]);
        dst[ow] = best;
    }
}

void scalar_avg_f32(const float *const *rows, float *restrict dst, int64_t width)
{
    for (int64_t ow = 0; ow < width; ow++) {
        float sum = rows[0][2 * ow];
#pragma GCC unroll 8
        for (int tap = 1; tap < 9; tap++)
            sum += rows[tap / 3][2 * ow + tap % 3];
        dst[ow] = sum * (1.0F / 9);
    }
}

void scalar_max_i8(const int8_t *const *rows, int8_t *restrict dst, int64_t width)
{
    for (int64_t ow = 0; ow < width; ow++) {
        int8_t best = rows[0][2 * ow];
#pragma GCC unroll 8
        for (int tap = 1; tap < 9; tap++)
            if (rows[tap / 3][2 * ow + tap % 3] > best)
                best = rows[tap / 3][2 * ow + tap % 3];
        dst[ow] = best;
    }
}
