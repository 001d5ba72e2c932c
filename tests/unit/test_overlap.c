/* refops_verify on a result that lies beside its input, or in it. */
#include "support/test.h"

#include "refops.h"

#include <stdbool.h>
#include <string.h>

static refops_status verify_relu(const refops_tensor *a, const refops_tensor *dst,
                                 refops_error *error)
{
    const refops_call call = {.op = REFOPS_ELEMWISE,
                              .elemwise = &(refops_elemwise_params){.fn = REFOPS_RELU},
                              .a = a,
                              .dst = dst};
    return refops_verify(&call, 0, NULL, error);
}

/* Two 2x3 views of zeros, against a list of their elements. */
START_TEST(only_views_with_an_element_in_common_are_refused)
{
    float memory[64] = {0};
    int refused = 0, accepted = 0;
    for (int trial = 0; trial < 4 * 4 * 3 * 12; trial++) {
        const int a_step = 1 + trial % 4, step = 1 + trial / 4 % 4, gap = trial / 16 % 3;
        const int offset = trial / 48, a_pitch = 3 * a_step + 3 * gap, pitch = 3 * step + gap;
        bool shares = false;
        for (int i = 0; i < 6; i++)
            for (int j = 0; j < 6; j++)
                shares |=
                    4 + i / 3 * a_pitch + i % 3 * a_step == offset + j / 3 * pitch + j % 3 * step;
        const refops_tensor a = {
            .data = memory + 4, .rank = 2, .shape = {2, 3}, .strides = {a_pitch, a_step}};
        const refops_tensor dst = {
            .data = memory + offset, .rank = 2, .shape = {2, 3}, .strides = {pitch, step}};
        refops_error error;
        ck_assert_int_eq(verify_relu(&a, &dst, &error), shares ? REFOPS_BAD_INPUT : REFOPS_OK);
        if (shares)
            ck_assert_ptr_nonnull(strstr(error.message, "dst shares memory with a"));
        (*(shares ? &refused : &accepted))++;
    }
    ck_assert(refused > 100 && accepted > 100);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, only_views_with_an_element_in_common_are_refused);
}
