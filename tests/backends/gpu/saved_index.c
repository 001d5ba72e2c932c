/* Usage: saved_index PLUGIN
 *
 * A case line cannot give pool_backward a saved index, so `refops check` never does. This takes the
 * reference's indices to every usable algorithm, without src. It does not use Check, since it also
 * runs on machines that have only a toolkit. */
#include "refops.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ALGORITHMS = 32 };

static int passed, failed;

static void record(refops_status status, const char *what, const char *keys,
                   const refops_error *error)
{
    passed += status == REFOPS_OK;
    failed += status != REFOPS_OK;
    if (status != REFOPS_OK)
        printf("FAILED: %s: %s\n  %s\n", what, keys, error->message);
}

static refops_status load(const char *op, const char *keys, const char *more, refops_case **layer,
                          const refops_call **call, refops_error *error)
{
    char line[256];
    snprintf(line, sizeof line, "%s %s %s", op, keys, more);
    const refops_status status = refops_case_parse(line, NULL, layer, error);
    return status == REFOPS_OK ? refops_case_load(*layer, NULL, call, error) : status;
}

/* The result is judged by the call that has src, so the oracle does not follow the index too. */
static void run_all(refops_registry *registry, const refops_call *forward,
                    const refops_call *backward, const char *keys)
{
    refops_call saved = *backward;
    saved.pool = forward->pool;
    saved.index = forward->index;
    saved.src = NULL;
    const refops_tensor *result = backward->src_grad;
    const size_t bytes =
        (size_t)(result->shape[0] * result->strides[0]) * (result->dtype == REFOPS_F32 ? 4 : 2);

    refops_error error;
    refops_choice choices[MAX_ALGORITHMS], first;
    refops_status status = refops_registry_choose(registry, &saved, NULL, &first, &error);
    if (status == REFOPS_OK)
        status = refops_registry_list(registry, &saved, choices, MAX_ALGORITHMS, &error);
    if (status != REFOPS_OK) {
        record(status, "no algorithm", keys, &error);
        return;
    }
    for (size_t i = 0; i < refops_registry_count(registry); i++) {
        if (!choices[i].usable)
            continue;
        const refops_preference pinned = {.pin = choices[i].algorithm->name};
        memset(result->data, 0xff, bytes);
        status = refops_registry_run(registry, &saved, &pinned, &error);
        if (status == REFOPS_OK)
            status = refops_verify(backward, 0, NULL, &error);
        record(status, pinned.pin, keys, &error);
    }
}

static void check_index(refops_registry *registry, const char *keys, const char *index_keys)
{
    refops_case *layers[2] = {NULL, NULL};
    const refops_call *forward = NULL, *backward = NULL;
    refops_error error;
    refops_status status = load("pool", keys, index_keys, &layers[0], &forward, &error);
    if (status == REFOPS_OK)
        status = load("pool_backward", keys, "", &layers[1], &backward, &error);
    if (status == REFOPS_OK) {
        refops_call search = *forward;
        search.src = backward->src;
        status = refops_compute(&search, &error);
    }
    if (status == REFOPS_OK)
        run_all(registry, forward, backward, keys);
    else
        record(status, index_keys, keys, &error);
    refops_case_free(layers[0]);
    refops_case_free(layers[1]);
}

int main(int argc, char **argv)
{
    static const char *const CASES[] = {
        "src=2x3x9x8 window=3 stride=2 pad=1 ceil=1",
        "src=2x9x8x8 layout=nhwc window=3x2 stride=1 dilation=2x1 pad=1 ties=last",
        "src=1x4x5x6x16 layout=ndhwc window=2x3x3 stride=1x2x1 pad=1 dtype=f16",
        "src=1x5x6x8 layout=nhwc window=3 stride=2 pad=1 dtype=bf16"};
    static const char *const WIDTHS[] = {"u8", "u16", "i32", "u32", "i64", "u64"};
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    const refops_backend *(*entry)(void) = NULL;
    if (library)
        *(void **)&entry = dlsym(library, "refops_plugin_v1");
    refops_registry *registry;
    refops_error error = {.message = "the one argument must be a plug-in"};
    if (!entry || refops_registry_create(entry(), 0, &registry, &error) != REFOPS_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        for (size_t j = 0; j < 2 * sizeof WIDTHS / sizeof *WIDTHS; j++) {
            char index_keys[64];
            snprintf(index_keys, sizeof index_keys, "index=%s index_dtype=%s",
                     j % 2 ? "image" : "window", WIDTHS[j / 2]);
            check_index(registry, CASES[i], index_keys);
        }
    }
    refops_registry_destroy(registry);
    printf("%d passed, %d failed, 0 skipped\n", passed, failed);
    return failed != 0;
}
