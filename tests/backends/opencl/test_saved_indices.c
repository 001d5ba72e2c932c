/* A backend's backward pass from the indices that its forward pass saved, which no case line can
 * ask for. It is linked with the OpenCL backend, and again with the MIOpen one. */
#include "common/element.h"
#include "support/test.h"

enum { PLANES = 6, MOST_PIXELS = PLANES * 35 * 7 };

static refops_tensor image(void *data, refops_dtype dtype, int64_t height, int64_t width)
{
    return (refops_tensor){.data = data, .dtype = dtype, .rank = 4, .shape = {2, 3, height, width}};
}

/* Few distinct values, so that most windows hold ties. */
static void fill(const refops_tensor *tensor)
{
    for (int64_t i = 0; i < element_count(tensor); i++)
        store_float(tensor, i, (float)(i * i % 23 % 5) - 2.5F);
}

static void round_trip(refops_registry *registry, refops_dtype dtype, refops_index encoding,
                       refops_dtype index_dtype, int64_t height)
{
    static float pixels[MOST_PIXELS], maxima[MOST_PIXELS], gradient[MOST_PIXELS];
    static uint64_t positions[MOST_PIXELS];
    const refops_options options = {.nan = REFOPS_NAN_IGNORE,
                                    .acc = dtype == REFOPS_F16 ? REFOPS_ACC_F16 : REFOPS_ACC_F32};
    refops_pool_params pool = {.window = {3, 2},
                               .stride = {1, 2},
                               .pad_begin = {1, 1},
                               .pad_end = {1, 1},
                               .index = encoding};
    const refops_tensor src = image(pixels, dtype, height, 7),
                        dst = image(maxima, dtype, height, 4);
    const refops_tensor index = image(positions, index_dtype, height, 4);
    const refops_tensor src_grad = image(gradient, dtype, height, 7);
    refops_error error = {0};
    fill(&src);
    memset(gradient, 0xff, sizeof gradient);
    memset(positions, 0xff, sizeof positions);

    const refops_call forward = {.op = REFOPS_POOL,
                                 .pool = &pool,
                                 .options = &options,
                                 .src = &src,
                                 .dst = &dst,
                                 .index = &index};
    ck_assert_msg(refops_registry_run(registry, &forward, NULL, &error) == 0, "%s", error.message);
    fill(&dst);
    refops_call backward = {.op = REFOPS_POOL_BACKWARD,
                            .pool = &pool,
                            .options = &options,
                            .index = &index,
                            .dst_grad = &dst,
                            .src_grad = &src_grad};
    ck_assert_msg(refops_registry_run(registry, &backward, NULL, &error) == 0, "%s", error.message);

    /* The backend saw only the indices; the oracle sees only the pixels. */
    pool.index = REFOPS_INDEX_NONE;
    backward.index = NULL;
    backward.src = &src;
    ck_assert_msg(refops_verify(&backward, REFOPS_VERIFY_BITS, NULL, &error) == 0, "%s",
                  error.message);
}

START_TEST(the_gradient_reaches_the_first_maximum)
{
    const refops_dtype widths[] = {REFOPS_U8, REFOPS_U16, REFOPS_U32, REFOPS_U64};
    refops_registry *registry = NULL;
    refops_error error = {0};
    ck_assert_msg(refops_registry_create(refops_plugin_v1(), 0, &registry, &error) == 0, "%s",
                  error.message);
    for (refops_index encoding = REFOPS_INDEX_IMAGE; encoding <= REFOPS_INDEX_WINDOW; encoding++)
        for (int64_t height = 5; height <= 35; height += 10) {
            round_trip(registry, REFOPS_F32, encoding, widths[_i], height);
            round_trip(registry, REFOPS_F16, encoding, widths[_i], height);
        }
    refops_registry_destroy(registry);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_gradient_reaches_the_first_maximum, 0, 4);
}
