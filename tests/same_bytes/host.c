/* A host program with flush-to-zero, denormals-are-zero and upward rounding set. For each golden
 * folder that it is given, it checks that the library computes the stored value, lo and hi byte
 * for byte, and leaves those settings as they were. */
#include "common/element.h"

#include <fenv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static void set_hostile_state(void)
{
    fesetround(FE_UPWARD);
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#elif defined(__aarch64__)
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

static bool state_is_hostile(void)
{
    volatile float least_normal = 0x1p-126F;
    return fegetround() == FE_UPWARD && float_to_bits(least_normal / 4) == 0;
}

static FILE *open_in(const char *folder, const char *name, const char *extension)
{
    char path[1024];
    snprintf(path, sizeof path, "%s/%s%s", folder, name, extension);
    return fopen(path, "rb");
}

static size_t bytes_of(const refops_tensor *tensor)
{
    const bool is_fp8 = tensor->dtype >= REFOPS_F8E4M3 && tensor->dtype <= REFOPS_F8E5M2FNUZ;
    return (size_t)element_count(tensor) * (is_fp8 ? 1 : element_bytes(tensor->dtype));
}

/* An .npy file ends with its elements. */
static bool is_stored(const char *folder, const char *name, const char *extension,
                      const refops_tensor *tensor)
{
    FILE *file = open_in(folder, name, extension);
    if (!file)
        return false;
    bool same = fseek(file, -(long)bytes_of(tensor), SEEK_END) == 0;
    for (size_t i = 0; same && i < bytes_of(tensor); i++)
        same = fgetc(file) == ((const unsigned char *)tensor->data)[i];
    fclose(file);
    return same;
}

static bool output_is_stored(const char *folder, const refops_call *call, const char *name,
                             const refops_tensor *value)
{
    if (!value)
        return true;
    refops_tensor lo = *value, hi = *value;
    lo.data = malloc(bytes_of(value));
    hi.data = malloc(bytes_of(value));
    const bool same = refops_interval(call, name, &lo, &hi, NULL) == REFOPS_OK &&
                      is_stored(folder, name, ".npy", value) &&
                      is_stored(folder, name, ".lo.npy", &lo) &&
                      is_stored(folder, name, ".hi.npy", &hi);
    free(lo.data);
    free(hi.data);
    return same;
}

static bool folder_is_reproduced(const char *folder)
{
    char text[4096] = "";
    FILE *file = open_in(folder, "case", ".txt");
    if (!file)
        return false;
    const bool read = fread(text, 1, sizeof text - 1, file) > 0;
    fclose(file);

    refops_case *layer = NULL;
    const refops_call *call = NULL;
    const bool same = read && refops_case_parse(text, folder, &layer, NULL) == REFOPS_OK &&
                      refops_case_load(layer, NULL, &call, NULL) == REFOPS_OK &&
                      refops_compute(call, NULL) == REFOPS_OK &&
                      output_is_stored(folder, call, "dst", call->dst) &&
                      output_is_stored(folder, call, "index", call->dst ? call->index : NULL) &&
                      output_is_stored(folder, call, "src_grad", call->src_grad) &&
                      output_is_stored(folder, call, "filter_grad", call->filter_grad) &&
                      refops_verify(call, REFOPS_VERIFY_BITS, NULL, NULL) == REFOPS_OK;
    refops_case_free(layer);
    return same;
}

int main(int argc, char **argv)
{
    set_hostile_state();
    int failed = 0;
    for (int i = 1; i < argc; i++) {
        if (!folder_is_reproduced(argv[i]) || !state_is_hostile()) {
            printf("not reproduced: %s\n", argv[i]);
            failed++;
        }
    }
    printf("%d folders reproduced\n", argc - 1 - failed);
    return failed || argc < 2;
}
