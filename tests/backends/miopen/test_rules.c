/* The stand-in refuses what MIOpen refuses. Each test shows a legal call too. */
#include "miopen/stand_in.h"
#include "support/test.h"

#include <float.h>
#include <math.h>

static const float ONE = 1, ZERO = 0, TWO = 2;
static const int ONES[] = {1, 1, 1}, ZEROS[] = {0, 0, 0}, TWOS[] = {2, 2, 2};

static struct handle *handle;
static struct pooling *pool;
static struct convolution *conv;
static void *x, *y, *w, *workspace;

enum { BUFFER_BYTES = 4096 };

static void set_up(void)
{
    ck_assert_int_eq(miopenCreate(&handle), SUCCESS);
    ck_assert_int_eq(miopenCreatePoolingDescriptor(&pool), SUCCESS);
    ck_assert_int_eq(miopenCreateConvolutionDescriptor(&conv), SUCCESS);
    static const char zeros[BUFFER_BYTES];
    void **const buffers[] = {&x, &y, &w, &workspace};
    for (int i = 0; i < 4; i++) {
        ck_assert_int_eq(hipMalloc(buffers[i], BUFFER_BYTES), SUCCESS);
        ck_assert_int_eq(hipMemcpy(*buffers[i], zeros, BUFFER_BYTES, HOST_TO_DEVICE), SUCCESS);
    }
}

static struct tensor *dense(int dtype, int rank, const int *sizes)
{
    int strides[5];
    for (int axis = rank - 1, stride = 1; axis >= 0; stride *= sizes[axis--])
        strides[axis] = stride;
    struct tensor *tensor = NULL;
    ck_assert_int_eq(miopenCreateTensorDescriptor(&tensor), SUCCESS);
    ck_assert_int_eq(miopenSetTensorDescriptor(tensor, dtype, rank, sizes, strides), SUCCESS);
    return tensor;
}

static struct tensor *nchw(int n, int c, int height, int width)
{
    return dense(FLOAT, 4, (const int[]){n, c, height, width});
}

static void set_window(int mode, int height, int width)
{
    const int window[] = {height, width};
    ck_assert_int_eq(miopenSetNdPoolingDescriptor(pool, mode, 2, window, ZEROS, window), SUCCESS);
}

static int forward(const struct tensor *in, const struct tensor *out, bool do_backward)
{
    return miopenPoolingForward(handle, pool, &ONE, in, x, &ZERO, out, y, do_backward, workspace,
                                BUFFER_BYTES);
}

static int backward(const struct tensor *in, const struct tensor *out, void *indices)
{
    return miopenPoolingBackward(handle, pool, &ONE, out, y, out, y, in, x, &ZERO, in, w, indices);
}

START_TEST(pooling_takes_only_alpha_1_and_beta_0)
{
    const struct tensor *in = nchw(1, 1, 2, 2), *out = nchw(1, 1, 1, 1);
    set_window(POOL_AVERAGE, 2, 2);
    ck_assert_int_eq(forward(in, out, false), SUCCESS);
    ck_assert_int_eq(miopenPoolingForward(handle, pool, &TWO, in, x, &ZERO, out, y, false, NULL, 0),
                     UNKNOWN_ERROR);
    ck_assert_int_eq(miopenPoolingForward(handle, pool, &ONE, in, x, &ONE, out, y, false, NULL, 0),
                     UNKNOWN_ERROR);
}

START_TEST(a_byte_names_at_most_254_positions)
{
    const struct tensor *out = nchw(1, 1, 1, 1), *too_wide = nchw(1, 1, 1, 255);
    set_window(POOL_MAX, 1, 254);
    ck_assert_int_eq(forward(nchw(1, 1, 1, 254), out, true), SUCCESS);
    set_window(POOL_MAX, 1, 255);
    ck_assert_int_eq(forward(too_wide, out, true), UNKNOWN_ERROR);
    ck_assert_int_eq(backward(too_wide, out, workspace), UNKNOWN_ERROR);
    ck_assert_int_eq(forward(too_wide, out, false), SUCCESS);
    miopenSetPoolingIndexType(pool, INDEX_U16);
    ck_assert_int_eq(forward(too_wide, out, true), SUCCESS);

    set_window(POOL_MAX, 1, 5);
    ck_assert_int_eq(forward(too_wide, nchw(1, 1, 1, 51), true), SUCCESS);
    miopenSetPoolingWorkSpaceIndexMode(pool, INDEX_IMAGE);
    ck_assert_int_eq(forward(too_wide, nchw(1, 1, 1, 51), true), UNKNOWN_ERROR);
}

START_TEST(setting_the_geometry_resets_the_index_type)
{
    const struct tensor *out = nchw(1, 2, 3, 4);
    size_t bytes = 0;
    set_window(POOL_MAX, 2, 2);
    miopenSetPoolingIndexType(pool, INDEX_U64);
    miopenPoolingGetWorkSpaceSizeV2(pool, out, &bytes);
    ck_assert_uint_eq(bytes, 192);
    set_window(POOL_MAX, 2, 2);
    miopenPoolingGetWorkSpaceSizeV2(pool, out, &bytes);
    ck_assert_uint_eq(bytes, 24);
}

START_TEST(indices_need_a_whole_workspace)
{
    const struct tensor *in = nchw(1, 1, 4, 4), *out = nchw(1, 1, 2, 2);
    set_window(POOL_MAX, 2, 2);
    for (size_t bytes = 3; bytes <= 4; bytes++)
        ck_assert_int_eq(
            miopenPoolingForward(handle, pool, &ONE, in, x, &ZERO, out, y, true, workspace, bytes),
            bytes == 4 ? SUCCESS : BAD_PARM);
    ck_assert_int_eq(miopenPoolingForward(handle, pool, &ONE, in, x, &ZERO, out, y, true, NULL, 4),
                     UNKNOWN_ERROR);
    ck_assert_int_eq(backward(in, out, workspace), SUCCESS);
    ck_assert_int_eq(backward(in, out, NULL), UNKNOWN_ERROR);
}

START_TEST(three_dimensions_need_image_indices)
{
    const struct tensor *in = dense(FLOAT, 5, (const int[]){1, 1, 2, 2, 2});
    const struct tensor *out = dense(FLOAT, 5, (const int[]){1, 1, 1, 1, 1});
    miopenSetNdPoolingDescriptor(pool, POOL_MAX, 3, TWOS, ZEROS, TWOS);
    ck_assert_int_eq(forward(in, out, true), SUCCESS);
    miopenSetPoolingWorkSpaceIndexMode(pool, INDEX_MASK);
    ck_assert_int_eq(forward(in, out, true), UNKNOWN_ERROR);
    ck_assert_int_eq(backward(in, out, workspace), UNKNOWN_ERROR);
}

START_TEST(pooling_has_no_1d_bf16_or_ceil)
{
    set_window(POOL_MAX, 2, 2);
    ck_assert_int_eq(forward(nchw(1, 1, 3, 3), nchw(1, 1, 1, 1), false), SUCCESS);
    ck_assert_int_eq(forward(nchw(1, 1, 3, 3), nchw(1, 1, 2, 2), false), BAD_PARM);
    ck_assert_int_eq(forward(dense(BFLOAT16, 4, (const int[]){1, 1, 2, 2}),
                             dense(BFLOAT16, 4, (const int[]){1, 1, 1, 1}), false),
                     NOT_IMPLEMENTED);
    miopenSetNdPoolingDescriptor(pool, POOL_MAX, 1, ONES, ZEROS, ONES);
    ck_assert_int_eq(forward(dense(FLOAT, 3, ONES), dense(FLOAT, 3, ONES), false), UNKNOWN_ERROR);
}

START_TEST(data_must_be_on_the_device_and_descriptors_alive)
{
    struct tensor *whole = nchw(1, 1, 1, BUFFER_BYTES / 4);
    const struct tensor *too_long = nchw(1, 1, 1, BUFFER_BYTES / 4 + 1);
    float host[BUFFER_BYTES / 4] = {0};
    set_window(POOL_MAX, 1, 1);
    ck_assert_int_eq(forward(whole, whole, false), SUCCESS);
    ck_assert_int_eq(forward(too_long, too_long, false), BAD_PARM);
    ck_assert_int_eq(
        miopenPoolingForward(handle, pool, &ONE, whole, host, &ZERO, whole, y, false, NULL, 0),
        BAD_PARM);
    ck_assert_int_eq(hipMemcpy(host, x, sizeof host, HOST_TO_DEVICE), HIP_INVALID_VALUE);
    ck_assert_int_eq(miopenDestroyTensorDescriptor(whole), SUCCESS);
    ck_assert_int_eq(forward(whole, whole, false), BAD_PARM);
    ck_assert_int_eq(miopenDestroyTensorDescriptor(whole), BAD_PARM);
    ck_assert_int_eq(hipFree(x), SUCCESS);
    ck_assert_int_eq(hipFree(x), HIP_INVALID_VALUE);
}

START_TEST(the_first_maximum_wins_and_nan_never)
{
    const float pixels[] = {NAN, 7, 7, -INFINITY, NAN, -INFINITY};
    float maxima[2];
    unsigned char indices[2];
    set_window(POOL_MAX, 1, 3);
    hipMemcpy(x, pixels, sizeof pixels, HOST_TO_DEVICE);
    ck_assert_int_eq(forward(nchw(1, 1, 1, 6), nchw(1, 1, 1, 2), true), SUCCESS);
    hipMemcpy(maxima, y, sizeof maxima, DEVICE_TO_HOST);
    hipMemcpy(indices, workspace, sizeof indices, DEVICE_TO_HOST);
    ck_assert(maxima[0] == 7 && indices[0] == 1);
    ck_assert(maxima[1] == -FLT_MAX && indices[1] == 0);
}

START_TEST(convolution_needs_find_and_its_workspace)
{
    const struct tensor *in = nchw(1, 2, 4, 4), *filter = nchw(3, 2, 3, 3), *out = nchw(1, 3, 2, 2);
    struct performance results[8];
    size_t bytes = 0;
    int found = 0;
    miopenInitConvolutionNdDescriptor(conv, 2, ZEROS, ONES, ONES, 0);
    ck_assert_int_eq(
        miopenConvolutionForwardGetWorkSpaceSize(handle, in, filter, conv, out, &bytes),
        BAD_PARM); /* the filter comes first */
    ck_assert_int_eq(
        miopenConvolutionForwardGetWorkSpaceSize(handle, filter, in, conv, out, &bytes), SUCCESS);
#define CONVOLVE(alpha, family, room)                                                              \
    miopenConvolutionForward(handle, alpha, in, x, filter, w, conv, family, &ZERO, out, y,         \
                             workspace, room)
    ck_assert_int_eq(CONVOLVE(&ONE, GEMM, bytes), UNKNOWN_ERROR);
    ck_assert_int_eq(miopenFindConvolutionForwardAlgorithm(handle, in, x, filter, w, conv, out, y,
                                                           8, &found, results, workspace, bytes,
                                                           false),
                     SUCCESS);
    ck_assert_int_eq(CONVOLVE(&ONE, GEMM, bytes), SUCCESS);
    ck_assert_int_eq(CONVOLVE(&ONE, GEMM, bytes - 1), BAD_PARM);
    ck_assert_int_eq(CONVOLVE(&ONE, FFT, bytes), UNKNOWN_ERROR);
    ck_assert_int_eq(CONVOLVE(&TWO, GEMM, bytes), NOT_IMPLEMENTED);
}

START_TEST(groups_are_set_after_init)
{
    const struct tensor *in = nchw(1, 4, 1, 1), *filter = nchw(2, 2, 1, 1), *out = nchw(1, 2, 1, 1);
    size_t bytes = 0;
    miopenSetConvolutionGroupCount(conv, 2);
    miopenInitConvolutionNdDescriptor(conv, 2, ZEROS, ONES, ONES, 0);
    ck_assert_int_eq(
        miopenConvolutionForwardGetWorkSpaceSize(handle, filter, in, conv, out, &bytes), BAD_PARM);
    miopenSetConvolutionGroupCount(conv, 2);
    ck_assert_int_eq(
        miopenConvolutionForwardGetWorkSpaceSize(handle, filter, in, conv, out, &bytes), SUCCESS);
}

START_TEST(the_bias_pass_has_no_bf16)
{
    const int sizes[] = {1, 3, 1, 1};
    const struct tensor *half = dense(HALF, 4, sizes), *bfloat = dense(BFLOAT16, 4, sizes);
    ck_assert_int_eq(miopenConvolutionForwardBias(handle, &ONE, half, w, &ZERO, half, y), SUCCESS);
    ck_assert_int_eq(miopenConvolutionForwardBias(handle, &ONE, bfloat, w, &ZERO, bfloat, y),
                     NOT_IMPLEMENTED);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, pooling_takes_only_alpha_1_and_beta_0);
    tcase_add_test(tests, a_byte_names_at_most_254_positions);
    tcase_add_test(tests, setting_the_geometry_resets_the_index_type);
    tcase_add_test(tests, indices_need_a_whole_workspace);
    tcase_add_test(tests, three_dimensions_need_image_indices);
    tcase_add_test(tests, pooling_has_no_1d_bf16_or_ceil);
    tcase_add_test(tests, data_must_be_on_the_device_and_descriptors_alive);
    tcase_add_test(tests, the_first_maximum_wins_and_nan_never);
    tcase_add_test(tests, convolution_needs_find_and_its_workspace);
    tcase_add_test(tests, groups_are_set_after_init);
    tcase_add_test(tests, the_bias_pass_has_no_bf16);
}
