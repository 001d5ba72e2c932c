/* The verdict on max-pool gradients with ties, against trying every choice. */
#include "support/random.h"
#include "support/test.h"

#include "refops.h"
#include "verdict/choice_shortcuts.h"
#include "verdict/choices.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_PIXELS = 400, MAX_TAPS = 9 };

/* A square image, and square windows one pixel apart. */
struct layer {
    int size, window, outputs;
    float src[MAX_PIXELS], dst_grad[MAX_PIXELS], got[MAX_PIXELS];
    refops_ties ties;
    refops_nan nan;
    refops_verdict verdict;
};

static refops_status verify(struct layer *layer)
{
    const int64_t n = layer->size, m = layer->outputs;
    const refops_pool_params pool = {
        .window = {layer->window, layer->window}, .stride = {1, 1}, .ties = layer->ties};
    const refops_call call = {
        .op = REFOPS_POOL_BACKWARD,
        .pool = &pool,
        .options = &(refops_options){.nan = layer->nan},
        .src = &(refops_tensor){.data = layer->src, .rank = 4, .shape = {1, 1, n, n}},
        .dst_grad = &(refops_tensor){.data = layer->dst_grad, .rank = 4, .shape = {1, 1, m, m}},
        .src_grad = &(refops_tensor){.data = layer->got, .rank = 4, .shape = {1, 1, n, n}},
    };
    return refops_verify(&call, 0, &layer->verdict, NULL);
}

static int find_maxima(const struct layer *layer, int output, int pixels[MAX_TAPS])
{
    int count = 0;
    for (int tap = 0; tap < layer->window * layer->window; tap++) {
        const int pixel = (output / layer->outputs + tap / layer->window) * layer->size +
                          output % layer->outputs + tap % layer->window;
        if (count && layer->src[pixel] > layer->src[pixels[0]])
            count = 0;
        if (!count || layer->src[pixel] == layer->src[pixels[0]])
            pixels[count++] = pixel;
    }
    return count;
}

/* Gradients are small integers here, so these sums are exact. */
static bool some_choice_explains(const struct layer *layer, int output, float *left)
{
    if (output == layer->outputs * layer->outputs) {
        bool all_zero = true;
        for (int pixel = 0; pixel < layer->size * layer->size; pixel++)
            all_zero = all_zero && left[pixel] == 0;
        return all_zero;
    }
    int pixels[MAX_TAPS];
    bool found = false;
    for (int i = find_maxima(layer, output, pixels) - 1; i >= 0 && !found; i--) {
        left[pixels[i]] -= layer->dst_grad[output];
        found = some_choice_explains(layer, output + 1, left);
        left[pixels[i]] += layer->dst_grad[output];
    }
    return found;
}

/* A correct kernel that picks among ties at random. A `spread` of 0 gives inexact gradients. */
static struct layer random_layer(uint64_t *state, int size, int window, int levels, int spread)
{
    struct layer layer = {size, window, size - window + 1, .ties = REFOPS_TIES_ANY};
    for (int pixel = 0; pixel < size * size; pixel++)
        layer.src[pixel] = (float)random_between(state, 1, levels);
    for (int output = 0; output < layer.outputs * layer.outputs; output++) {
        int pixels[MAX_TAPS];
        const int count = find_maxima(&layer, output, pixels);
        layer.dst_grad[output] = spread ? (float)random_between(state, -spread, spread)
                                        : (float)(random_unit(state) - 0.5);
        layer.got[pixels[random_between(state, 0, count - 1)]] += layer.dst_grad[output];
    }
    return layer;
}

START_TEST(the_search_agrees_with_trying_every_choice)
{
    uint64_t state = 1;
    int accepted = 0, caught_by_search = 0;
    const int rounds = test_rounds(1500);
    for (int round = 0; round < rounds; round++) {
        struct layer layer = random_layer(&state, 4, 2 + round % 2, 2, 3);
        ck_assert_int_eq(verify(&layer), REFOPS_OK);

        /* Move some gradient from one pixel to another, which keeps the total. */
        const float moved = (float)random_between(&state, 1, 2);
        layer.got[random_between(&state, 0, 15)] += moved;
        layer.got[random_between(&state, 0, 15)] -= moved;
        float left[MAX_PIXELS];
        memcpy(left, layer.got, sizeof left);
        const bool legal = some_choice_explains(&layer, 0, left);
        ck_assert_int_eq(verify(&layer), legal ? REFOPS_OK : REFOPS_MISMATCH);
        accepted += legal;
        caught_by_search += strstr(layer.verdict.report, "possible alone") != NULL;
    }
    ck_assert(rounds < 1000 || (accepted > 50 && caught_by_search > 50));
}
END_TEST

START_TEST(rounded_gradients_on_a_flat_image_are_explained)
{
    uint64_t state = 2;
    struct layer layer = random_layer(&state, 20, 3, 1, 0);
    ck_assert_int_eq(verify(&layer), REFOPS_OK);
    ck_assert_ptr_nonnull(strstr(layer.verdict.report, "one legal maximum per window explains"));
}
END_TEST

START_TEST(a_gradient_sent_to_every_tie_or_to_none_is_wrong)
{
    struct layer layer = {2, 2, 1, .src = {5, 5, 5, 1}, .dst_grad = {3}, .ties = REFOPS_TIES_ANY};
    static const struct {
        float got[4];
        refops_status status;
    } KERNELS[] = {{{0, 3, 0, 0}, REFOPS_OK},
                   {{3, 3, 3, 0}, REFOPS_MISMATCH},
                   {{0, 0, 0, 0}, REFOPS_MISMATCH},
                   {{1, 1, 1, 0}, REFOPS_MISMATCH},
                   {{0, 0, 0, 3}, REFOPS_MISMATCH}};
    for (int i = 0; i < 5; i++) {
        memcpy(layer.got, KERNELS[i].got, sizeof KERNELS[i].got);
        ck_assert_int_eq(verify(&layer), KERNELS[i].status);
    }
}
END_TEST

START_TEST(one_nan_of_a_window_gets_its_gradient)
{
    struct layer layer = {2, 2, 1, .src = {NAN, 9, NAN, 1}, .dst_grad = {3}, .got = {0, 0, 3, 0}};
    ck_assert_int_eq(verify(&layer), REFOPS_OK);
    layer.got[0] = 3;
    ck_assert_int_eq(verify(&layer), REFOPS_MISMATCH);

    layer.nan = REFOPS_NAN_ANY;
    layer.got[0] = layer.got[2] = 0;
    ck_assert_int_ne(verify(&layer), REFOPS_MISMATCH);
}
END_TEST

START_TEST(a_search_that_gives_up_says_so_and_fails_nothing)
{
    uint64_t state = 3;
    struct layer layer = random_layer(&state, 20, 3, 1, 2);
    ck_assert_int_eq(verify(&layer), REFOPS_OK);
    ck_assert_ptr_nonnull(strstr(layer.verdict.report, "not checked completely"));

    /* The total is checked however hard the search is. */
    layer.got[210] += layer.got[210] > 0 ? -1.0F : 1.0F;
    ck_assert_int_eq(verify(&layer), REFOPS_MISMATCH);
}
END_TEST

/* 2100 flat windows of 2048 taps have more than 2^22 candidates. */
START_TEST(a_plane_too_large_to_search_must_keep_its_total)
{
    enum { WINDOWS = 2100, TAPS = 2048, PIXELS = WINDOWS + TAPS - 1 };
    static float src[PIXELS], dst_grad[WINDOWS], got[PIXELS];
    for (int i = 0; i < WINDOWS; i++)
        dst_grad[i] = (float)(1 + i % 3);
    const refops_call call = {
        .op = REFOPS_POOL_BACKWARD,
        .pool = &(refops_pool_params){.window = {TAPS}, .stride = {1}, .ties = REFOPS_TIES_ANY},
        .src = &(refops_tensor){.data = src, .rank = 3, .shape = {1, 1, PIXELS}},
        .dst_grad = &(refops_tensor){.data = dst_grad, .rank = 3, .shape = {1, 1, WINDOWS}},
        .src_grad = &(refops_tensor){.data = got, .rank = 3, .shape = {1, 1, PIXELS}},
    };
    const bool is_right = _i;
    if (is_right) /* each window chooses its eighth tap; otherwise all is zero */
        memcpy(got + 7, dst_grad, sizeof dst_grad);
    struct problem problem;
    struct choice_verdict verdict;
    ck_assert_int_eq(problem_resolve(&problem, &call, NULL), REFOPS_OK);
    ck_assert_int_eq(choices_judge(&problem, &problem.pool.src_grad, &verdict, NULL), REFOPS_OK);
    ck_assert_int_eq(verdict.unexplained, !is_right);
    ck_assert_int_eq(verdict.undecided, is_right);
    problem_release(&problem);
}
END_TEST

/* Adaptive windows from 5 to 3 are 0..1, 1..3 and 3..4, so they have no one stride. */
START_TEST(a_plane_of_uneven_windows_must_keep_its_total)
{
    float src[5] = {0}, dst_grad[] = {2, -2, 3};
    const bool is_right = _i;
    float got[] = {0, 0, 0, is_right ? 3 : 0, 0}; /* the first two windows choose pixel 1 */
    const refops_call call = {
        .op = REFOPS_ADAPTIVE_POOL_BACKWARD,
        .pool = &(refops_pool_params){.out = {3}, .ties = REFOPS_TIES_ANY},
        .src = &(refops_tensor){.data = src, .rank = 3, .shape = {1, 1, 5}},
        .dst_grad = &(refops_tensor){.data = dst_grad, .rank = 3, .shape = {1, 1, 3}},
        .src_grad = &(refops_tensor){.data = got, .rank = 3, .shape = {1, 1, 5}},
    };
    struct problem problem;
    struct choice_verdict verdict = {0};
    ck_assert_int_eq(problem_resolve(&problem, &call, NULL), REFOPS_OK);
    judge_plane_total(&problem.pool, &problem.pool.src_grad, 0, 0, &verdict);
    ck_assert_int_eq(verdict.unexplained, !is_right);
    ck_assert_int_eq(verdict.undecided, is_right);
    problem_release(&problem);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_plane_of_uneven_windows_must_keep_its_total, 0, 2);
    tcase_add_loop_test(tests, a_plane_too_large_to_search_must_keep_its_total, 0, 2);
    tcase_add_test(tests, the_search_agrees_with_trying_every_choice);
    tcase_add_test(tests, rounded_gradients_on_a_flat_image_are_explained);
    tcase_add_test(tests, a_gradient_sent_to_every_tie_or_to_none_is_wrong);
    tcase_add_test(tests, one_nan_of_a_window_gets_its_gradient);
    tcase_add_test(tests, a_search_that_gives_up_says_so_and_fails_nothing);
}
