/* Which algorithm the registry picks, and how that algorithm treats its workspace and threads.
 * It does not use Check, which Debian's cross compiler has no build of. */
#define _GNU_SOURCE /* RTLD_NEXT */
#include "common/element.h"

#include <refops.h>
#include <refops/case.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define FALLBACK "scalar_fallback"
#define BEST_I8 NULL /* depends on the processor */
#define PLANES "pool src=2x4x9x37 "
#define BLOCKS "pool src=2x2x14x15x4 layout=nchw44 "
#define CONV_I8 "conv src=2x6x7x6 filter=11x3x3x6 layout=nhwc dtype=i8 "

struct row {
    const char *line, *algorithm;
};

/* What the heuristic picks. Each has several planes, for the threads to share. */
static const struct row PICKS[] = {
    {PLANES "window=2 stride=1", "pool_stride1"},
    {PLANES "window=3 stride=1 pad=1 mode=avg dtype=u8 src_zero=9 round=away", "pool_stride1"},
    {PLANES "window=2 pad=1 mode=avg dtype=f16", "pool_2x2_stride2"},
    {PLANES "window=2 dtype=i8", "pool_2x2_stride2"},
    {PLANES "window=3 stride=2 pad=1 dtype=i8", "pool_max_3x3_stride2"},
    {PLANES "window=3 stride=2 pad=1 mode=avg", "pool_avg_3x3_stride2"},
    {PLANES "window=4 stride=2 pad=1 dtype=f16", "pool_max_4x4_stride2"},
    {PLANES "window=5 stride=2 pad=2 dtype=u8", "pool_max_5x5_stride2"},
    {BLOCKS "dtype=i8 window=3 stride=2 pad=1 mode=avg round=away", "pool_nchw44_i8_3x3"},
    {BLOCKS "dtype=i8 window=2 stride=1 pad=1", "pool_nchw44_i8_2x2"},
    {BLOCKS "dtype=i8 window=4 stride=2 pad=2 mode=avg", "pool_nchw44_i8_4x4"},
    {BLOCKS "dtype=i8 window=5 stride=1 pad=2", "pool_nchw44_i8_5x5"},
    {BLOCKS "window=4 stride=2 pad=1 mode=avg", "pool_nchw44_f32"},
    {BLOCKS "window=13 stride=1 pad=6", "pool_nchw44_f32"},
    {"conv src=2x6x7x19 filter=12x1x3x3 groups=6 pad=1", "conv_f32_depthwise"},
    {"conv src=2x1x7x19 filter=6x1x3x3 pad=1", "conv_f32_direct"},
    {"conv src=2x6x4x5x11 filter=10x3x2x3x3 groups=2 stride=2 pad=1", "conv_f32_direct"},
    {CONV_I8 "pad=1", BEST_I8},
    {CONV_I8 "src_zero=3 dst_scale=900 requant=fixed_double", BEST_I8},
    {"convpool src=2x3x12x12 filter=6x3x3x3 act=sigmoid pool_window=2", "convpool_f32"},

    /* Just outside what the vector algorithms cover. */
    {PLANES "window=2 dtype=bf16", FALLBACK},
    {PLANES "window=2 dtype=i32", FALLBACK},
    {PLANES "window=2 mode=avg_exclude_pad pad=1", FALLBACK},
    {PLANES "window=2 mode=avg dtype=i8 round=zero", FALLBACK},
    {PLANES "window=2 mode=avg dtype=f16 round=away", FALLBACK},
    {PLANES "window=2 mode=avg ceil=1", FALLBACK},
    {PLANES "window=2 nan=ignore", FALLBACK},
    {PLANES "window=2 index=image", FALLBACK},
    {PLANES "window=2 dilation=2", FALLBACK},
    {PLANES "window=2x3 stride=1", FALLBACK},
    {PLANES "window=3 stride=1x2", FALLBACK},
    {PLANES "window=3 stride=2 mode=avg dtype=u8", FALLBACK},
    {PLANES "window=4 stride=1", FALLBACK},
    {PLANES "window=4 stride=2 mode=avg", FALLBACK},
    {"pool src=2x4x1x37 window=3 stride=2 pad=1", FALLBACK},
    {"pool src=2x4x5x37 window=5 stride=2", FALLBACK},
    {"pool src=2x9x9x4 layout=nhwc window=2", FALLBACK},
    {BLOCKS "window=9 stride=2", FALLBACK},
    {BLOCKS "window=9 stride=1 dtype=i8", FALLBACK},
    {BLOCKS "window=2 dtype=u8", FALLBACK},
    {"conv src=2x3x7x9 filter=6x3x3x3 dtype=f16", FALLBACK},
    {"conv src=2x3x2x2 filter=6x3x3x3 dilation=100000 pad=100000", FALLBACK},
    {CONV_I8 "filter_zero=1", FALLBACK},
    {"convpool src=2x3x12x12 filter=6x3x3x3 pool_window=4", FALLBACK},
};

/* Algorithms that an earlier one covers, at least on some processors. */
static const struct row PINS[] = {
    {PLANES "window=2 dtype=i8", "pool_i8_max_2x2_unpadded"},
    {PLANES "window=3 stride=2 pad=1 dtype=i8", "pool_i8_max_3x3_stride2"},
    {CONV_I8 "pad=1", "conv_i8_widening"},
};

static int passed, failed;
static refops_error error;

static bool expect(bool holds, const struct row *row, const char *what)
{
    if (holds)
        passed++;
    else
        printf("FAILED: %s\n  expected %s. Last error: %s\n", row->line, what, error.message);
    failed += !holds;
    return holds;
}

static void test_workspace(refops_registry *registry, const struct row *row, refops_call call,
                           const refops_preference *preference, const refops_choice *choice)
{
    char *memory = malloc(choice->workspace_bytes + 1);
    call.workspace = memory;
    if (choice->workspace_bytes > 0) {
        call.workspace_bytes = choice->workspace_bytes - 1;
        expect(refops_registry_run(registry, &call, preference, &error) == REFOPS_BAD_INPUT &&
                   strstr(error.message, "workspace"),
               row, "the registry to refuse a workspace one byte short");
        expect(choice->algorithm->run(choice->algorithm->user, &call, &error) == REFOPS_BAD_INPUT,
               row, "the algorithm to refuse a workspace one byte short");
    }
    call.workspace_bytes = choice->workspace_bytes;
    const refops_status status = refops_registry_run(registry, &call, preference, &error);
    call.workspace = NULL;
    expect(status == REFOPS_OK && refops_verify(&call, 0, NULL, &error) == REFOPS_OK, row,
           "the right result with just enough workspace");
    free(memory);
}

/* `call` has been run on one thread. */
static void test_threads(refops_registry *registry, const struct row *row, refops_call call,
                         const refops_preference *preference)
{
    refops_options options = *call.options;
    options.threads = 3;
    refops_tensor dst = *call.dst;
    const size_t bytes = element_bytes(dst.dtype) * (size_t)element_count(&dst);
    const void *single = dst.data;
    dst.data = calloc(bytes, 1);
    call.options = &options;
    call.dst = &dst;
    expect(refops_registry_run(registry, &call, preference, &error) == REFOPS_OK &&
               memcmp(dst.data, single, bytes) == 0,
           row, "three threads to give the bits of one");
    free(dst.data);
}

static long processors_online = 2;

/* Stands before the C library's, so that a test can bring a core online, as a phone does. */
long sysconf(int name)
{
    long (*real)(int);
    *(void **)&real = dlsym(RTLD_NEXT, "sysconf");
    return name == _SC_NPROCESSORS_ONLN ? processors_online : real(name);
}

static void test_core_coming_online(refops_registry *registry)
{
    const struct row row = {.line = "pool src=1x4x160x160 window=3 stride=1 pad=1 dtype=u8"};
    refops_case *layer = NULL;
    const refops_call *loaded = NULL;
    refops_choice choice;
    if (expect(refops_case_parse(row.line, NULL, &layer, &error) == REFOPS_OK &&
                   refops_case_load(layer, NULL, &loaded, &error) == REFOPS_OK &&
                   refops_registry_choose(registry, loaded, NULL, &choice, &error) == REFOPS_OK,
               &row, "a valid case")) {
        refops_call call = *loaded;
        call.workspace_bytes = choice.workspace_bytes;
        call.workspace = malloc(call.workspace_bytes);
        processors_online++;
        expect(refops_registry_run(registry, &call, NULL, &error) == REFOPS_OK, &row,
               "the workspace to suffice with one more processor");
        free(call.workspace);
    }
    refops_case_free(layer);
}

static void test_call(refops_registry *registry, const struct row *row, const refops_call *call,
                      const refops_preference *preference)
{
    const char *best_i8 = getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? "conv_i8_dot" : "conv_i8_widening";
    const char *name = row->algorithm ? row->algorithm : best_i8;
    refops_choice first, again;
    if (!expect(refops_registry_choose(registry, call, preference, &first, &error) == REFOPS_OK &&
                    strcmp(first.algorithm->name, name) == 0 && !first.cached,
                row, name))
        return;
    expect(refops_registry_choose(registry, call, preference, &again, &error) == REFOPS_OK &&
               again.cached && again.algorithm == first.algorithm &&
               again.workspace_bytes == first.workspace_bytes,
           row, "the cache to return the same choice");

    const refops_preference not_naive = {.unwanted = REFOPS_NAIVE};
    expect(refops_registry_choose(registry, call, &not_naive, &again, &error) ==
               (strcmp(name, FALLBACK) == 0 ? REFOPS_UNSUPPORTED : REFOPS_OK),
           row, "only the fallback to be naive");

    test_workspace(registry, row, *call, preference, &first);
    test_threads(registry, row, *call, preference);
}

static void test_row(refops_registry *registry, const struct row *row, const char *pin)
{
    const refops_options one_thread = {.threads = 1};
    const refops_preference preference = {.pin = pin};
    refops_case *layer = NULL;
    const refops_call *call = NULL;
    error = (refops_error){0};
    if (refops_case_parse(row->line, NULL, &layer, &error) == REFOPS_OK &&
        refops_case_load(layer, &one_thread, &call, &error) == REFOPS_OK)
        test_call(registry, row, call, &preference);
    else
        expect(false, row, "a valid case");
    refops_case_free(layer);
}

int main(void)
{
    refops_registry *registry = NULL;
    if (refops_registry_create(refops_plugin_v1(), 0, &registry, &error) != REFOPS_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < sizeof PICKS / sizeof PICKS[0]; i++)
        test_row(registry, &PICKS[i], NULL);
    for (size_t i = 0; i < sizeof PINS / sizeof PINS[0]; i++)
        test_row(registry, &PINS[i], PINS[i].algorithm);
    test_core_coming_online(registry);
    refops_registry_destroy(registry);
    printf("%d passed, %d failed, 0 skipped\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
