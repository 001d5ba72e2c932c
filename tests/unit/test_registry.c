/* Describing backends, and choosing among their algorithms. */
#include "support/test.h"

#include "refops.h"

#include <stdlib.h>
#include <string.h>

struct counts {
    int asked, opened, closed;
    size_t workspace_bytes;
};

static struct counts counts;

static const char *only_stride_one(void *user, const refops_call *call)
{
    (void)user;
    counts.asked++;
    return call->conv->stride[0] == 1 ? NULL : "needs stride 1";
}

static size_t hundred_bytes(void *user, const refops_call *call)
{
    (void)user, (void)call;
    return 100;
}

/* Writes the algorithm's mark, so that a test sees which one ran. */
static int write_mark(void *user, const refops_call *call, refops_error *error)
{
    (void)error;
    ck_assert_str_eq(call->src->layout, "ncw");
    ck_assert_int_eq(call->conv->dilation[0], 1);
    ck_assert_int_eq(call->geometry->conv[2].taps, 2);
    if (call->workspace_bytes)
        memset(call->workspace, 0, call->workspace_bytes);
    counts.workspace_bytes = call->workspace_bytes;
    *(float *)call->dst->data = (float)*(const char *)user;
    return 0;
}

static int open_device(void *user, refops_error *error)
{
    (void)error;
    counts.opened++;
    return user ? REFOPS_UNSUPPORTED : 0;
}

static void close_device(void *user)
{
    (void)user;
    counts.closed++;
}

#define SIZED .size = sizeof(refops_algorithm), .run = write_mark
static const refops_algorithm ALGORITHMS[] = {
    {SIZED, .name = "aligned", .user = "a", .accepts = "conv kernel=2 stride=3", .alignment = 64},
    {SIZED, .name = "quick", .user = "q", .usable = only_stride_one,
     .workspace_size = hundred_bytes},
    {SIZED, .name = "simple", .user = "s", .attributes = REFOPS_NAIVE | REFOPS_REPRODUCIBLE},
};

static const refops_backend BACKEND = {.size = sizeof BACKEND,
                                       .name = "mine",
                                       .accepts = "conv rank=1",
                                       .algorithms = ALGORITHMS,
                                       .algorithm_count = 3,
                                       .open = open_device,
                                       .close = close_device};

struct fixture {
    _Alignas(64) float pixels[16];
    _Alignas(64) float weights[16];
    _Alignas(64) float result[16];
    refops_tensor src, filter, dst;
    refops_conv_params conv;
    refops_call call;
    refops_registry *registry;
    refops_error error;
};

static void set_up(struct fixture *f, unsigned flags)
{
    counts = (struct counts){0};
    *f = (struct fixture){.pixels = {1, 2, 3, 4}, .weights = {10, 1}};
    f->src = (refops_tensor){.data = f->pixels, .rank = 3, .shape = {1, 1, 4}};
    f->filter = (refops_tensor){.data = f->weights, .rank = 3, .shape = {1, 1, 2}};
    f->dst = (refops_tensor){.data = f->result};
    f->call = (refops_call){.conv = &f->conv, .src = &f->src, .filter = &f->filter, .dst = &f->dst};
    ck_assert_int_eq(refops_registry_create(&BACKEND, flags, &f->registry, &f->error), REFOPS_OK);
}

static const char *chosen(struct fixture *f, refops_preference preference)
{
    refops_choice choice;
    const refops_status status =
        refops_registry_choose(f->registry, &f->call, &preference, &choice, &f->error);
    return status == REFOPS_OK ? choice.algorithm->name : "none";
}

static int was_cached(struct fixture *f)
{
    refops_choice choice;
    ck_assert_int_eq(refops_registry_choose(f->registry, &f->call, NULL, &choice, NULL), REFOPS_OK);
    return choice.cached;
}

static void assert_says(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part);
}

START_TEST(lists_every_algorithm_with_its_reason)
{
    struct fixture f;
    set_up(&f, REFOPS_REGISTRY_FALLBACK);
    f.conv.stride[0] = 2;
    f.src.data = f.filter.data = f.dst.data = NULL;
    refops_choice choices[4];
    ck_assert_uint_eq(refops_registry_count(f.registry), 4);
    ck_assert_int_eq(refops_registry_list(f.registry, &f.call, choices, 3, NULL), REFOPS_BAD_INPUT);
    ck_assert_int_eq(refops_registry_list(f.registry, &f.call, choices, 4, NULL), REFOPS_OK);
    assert_says(choices[0].reason, "stride");
    ck_assert_str_eq(choices[1].reason, "needs stride 1");
    ck_assert(!choices[0].usable && !choices[1].usable && choices[2].usable && choices[3].usable);
    ck_assert_str_eq(choices[3].algorithm->name, "fallback");
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(follows_the_preference)
{
    struct fixture f;
    set_up(&f, 0);
    typedef refops_preference wish;
    ck_assert_str_eq(chosen(&f, (wish){0}), "quick");
    ck_assert_str_eq(chosen(&f, (wish){.wanted = REFOPS_REPRODUCIBLE}), "simple");
    ck_assert_str_eq(chosen(&f, (wish){.has_workspace_limit = 1, .workspace_limit = 100}), "quick");
    ck_assert_str_eq(chosen(&f, (wish){.has_workspace_limit = 1, .workspace_limit = 99}), "simple");
    ck_assert_str_eq(chosen(&f, (wish){.pin = "simple"}), "simple");
    ck_assert_str_eq(chosen(&f, (wish){.pin = "aligned"}), "none");
    ck_assert_int_eq(f.error.status, REFOPS_UNSUPPORTED);
    ck_assert_str_eq(chosen(&f, (wish){.pin = "slow"}), "none");
    assert_says(f.error.message, "it has aligned, quick, simple");
    ck_assert_str_eq(chosen(&f, (wish){.unwanted = REFOPS_NAIVE, .has_workspace_limit = 1}),
                     "none");
    assert_says(f.error.message, "quick: needs 100 bytes of workspace, and the limit is 0");
    assert_says(f.error.message, "simple: has an unwanted attribute");
    ck_assert_str_eq(chosen(&f, (wish){.reserved = {1}}), "none");
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(caches_by_all_but_the_data)
{
    struct fixture f;
    set_up(&f, 0);
    ck_assert(!was_cached(&f));
    f.src.data = f.weights;
    ck_assert(was_cached(&f));
    ck_assert_int_eq(counts.asked, 1);
    f.conv.pad_end[0] = 1;
    ck_assert(!was_cached(&f));
    f.src.shape[2] = 5;
    ck_assert(!was_cached(&f));
    /* More choices than the cache holds: the latest is always there. */
    for (int size = 6; size < 6 + test_rounds(6000); size++) {
        f.src.shape[2] = size;
        ck_assert(!was_cached(&f) && was_cached(&f));
    }
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(a_chain_is_not_its_first_operator)
{
    struct fixture f;
    set_up(&f, REFOPS_REGISTRY_FALLBACK);
    ck_assert_str_ne(chosen(&f, (refops_preference){0}), "fallback");
    refops_elemwise_params params = {.fn = REFOPS_LEAKY_RELU};
    const refops_call stage = {.op = REFOPS_ELEMWISE, .elemwise = &params};
    f.call.then = &stage;
    ck_assert(!was_cached(&f) && was_cached(&f));
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "fallback");
    params.alpha = 0.5;
    ck_assert(!was_cached(&f));
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(keeps_its_promises_to_algorithms)
{
    struct fixture f;
    set_up(&f, REFOPS_REGISTRY_FALLBACK);
    f.conv.stride[0] = 3;
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "aligned");
    f.src.data = f.pixels + 1;
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "simple");
    f.src.data = (char *)f.pixels + 1;
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "fallback");
    f.src.data = f.pixels;
    memcpy(f.src.strides, (int64_t[]){8, 8, 2}, 3 * sizeof(int64_t));
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "fallback");
    ck_assert_int_eq(refops_registry_run(f.registry, &f.call, NULL, NULL), REFOPS_OK);
    ck_assert_float_eq(f.result[0], 1 * 10 + 3 * 1);
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(runs_in_a_workspace_that_is_large_enough)
{
    struct fixture f;
    set_up(&f, 0);
    ck_assert_int_eq(refops_registry_run(f.registry, &f.call, NULL, NULL), REFOPS_OK);
    ck_assert_float_eq(f.result[0], 'q');
    ck_assert_uint_eq(counts.workspace_bytes, 100);

    f.result[0] = 0;
    f.call.workspace = malloc(100);
    f.call.workspace_bytes = 99;
    ck_assert_int_eq(refops_registry_run(f.registry, &f.call, NULL, &f.error), REFOPS_BAD_INPUT);
    ck_assert_str_eq(f.error.message, "the workspace has 99 bytes, and quick needs 100");
    ck_assert_float_eq(f.result[0], 0);
    f.call.workspace_bytes = 100;
    ck_assert_int_eq(refops_registry_run(f.registry, &f.call, NULL, NULL), REFOPS_OK);
    f.filter.data = NULL;
    ck_assert_int_eq(refops_registry_run(f.registry, &f.call, NULL, NULL), REFOPS_BAD_INPUT);
    free(f.call.workspace);
    refops_registry_destroy(f.registry);
}
END_TEST

START_TEST(opens_and_closes_once)
{
    struct fixture f;
    set_up(&f, REFOPS_REGISTRY_OPENED);
    refops_registry_destroy(f.registry);
    ck_assert(counts.opened == 0 && counts.closed == 0);
    set_up(&f, 0);
    refops_registry_destroy(f.registry);
    ck_assert(counts.opened == 1 && counts.closed == 1);

    refops_backend no_device = BACKEND;
    no_device.user = &no_device;
    ck_assert_int_eq(refops_registry_create(&no_device, 0, &f.registry, NULL), REFOPS_UNSUPPORTED);
    ck_assert(!f.registry && counts.closed == 1);
}
END_TEST

/* "" if the backend is taken, and its second algorithm is found where it should be. */
static const char *refusal(const refops_backend *backend, refops_error *error)
{
    struct fixture f;
    set_up(&f, 0);
    refops_registry_destroy(f.registry);
    if (refops_registry_create(backend, 0, &f.registry, error) != REFOPS_OK)
        return error->message;
    f.conv.stride[0] = 2;
    ck_assert_str_eq(chosen(&f, (refops_preference){0}), "simple");
    refops_registry_destroy(f.registry);
    return "";
}

START_TEST(reads_structs_of_other_releases)
{
    const size_t sizes[] = {offsetof(refops_algorithm, read_slack), sizeof(refops_algorithm) + 24};
    const size_t size = sizes[_i],
                 backend_size = _i ? sizeof BACKEND + 8 : offsetof(refops_backend, open);
    char *algorithms = calloc(2, size), *backend = calloc(1, backend_size);
    for (size_t i = 0; i < 2; i++) {
        refops_algorithm algorithm = ALGORITHMS[1 + i];
        algorithm.size = size;
        memcpy(algorithms + i * size, &algorithm, _i ? sizeof algorithm : size);
    }
    refops_backend described = BACKEND;
    described.size = backend_size;
    described.algorithms = (const refops_algorithm *)algorithms;
    described.algorithm_count = 2;
    memcpy(backend, &described, _i ? sizeof described : backend_size);

    refops_error error;
    ck_assert_str_eq(refusal((const refops_backend *)backend, &error), "");
    if (_i) {
        algorithms[2 * size - 1] = 1;
        assert_says(refusal((const refops_backend *)backend, &error), "use the newer refops");
    }
    free(algorithms);
    free(backend);
}
END_TEST

START_TEST(refuses_a_bad_description)
{
    refops_error error;
    refops_algorithm algorithms[2] = {ALGORITHMS[1], ALGORITHMS[1]};
    refops_backend backend = BACKEND;
    backend.algorithms = algorithms;
    backend.algorithm_count = 2;
    assert_says(refusal(&backend, &error), "algorithm quick: two algorithms have that name");
    algorithms[0].alignment = 24;
    assert_says(refusal(&backend, &error), "power of two");
    algorithms[0].run = NULL;
    assert_says(refusal(&backend, &error), "no run function");
    algorithms[0].size = 0;
    assert_says(refusal(&backend, &error), "set .size = sizeof(refops_algorithm)");
    backend.run = write_mark;
    assert_says(refusal(&backend, &error), "not both");
    backend.size = 0;
    assert_says(refusal(&backend, &error), "set .size = sizeof(refops_backend)");
    assert_says(refusal(NULL, &error), "NULL");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, lists_every_algorithm_with_its_reason);
    tcase_add_test(tests, follows_the_preference);
    tcase_add_test(tests, caches_by_all_but_the_data);
    tcase_add_test(tests, a_chain_is_not_its_first_operator);
    tcase_add_test(tests, keeps_its_promises_to_algorithms);
    tcase_add_test(tests, runs_in_a_workspace_that_is_large_enough);
    tcase_add_test(tests, opens_and_closes_once);
    tcase_add_loop_test(tests, reads_structs_of_other_releases, 0, 2);
    tcase_add_test(tests, refuses_a_bad_description);
}
