#include "verify/expected.h"

#include "core/error.h"
#include "core/integer.h"
#include "fast/compute.h"
#include "support/memory.h"

#include <stdlib.h>

int64_t expected_bytes(const struct problem *problem)
{
    int64_t bytes = 0;
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (output_view(problem, output))
            bytes += EXPECTED_COPIES * view_dense_bytes(output_view(problem, output));
    return bytes;
}

static refops_status compute_output(struct expected_output *expected, const struct problem *problem,
                                    const struct view *model, const struct progress *progress,
                                    refops_error *error)
{
    /* One block wastes least of a huge page. Each part starts on a cache line. */
    const size_t bytes = (size_t)ceil_div(view_dense_bytes(model), 64) * 64;
    char *memory =
        bytes <= SIZE_MAX / EXPECTED_COPIES ? tensor_memory(EXPECTED_COPIES * bytes) : NULL;
    if (!memory)
        return no_memory(error, "the reference");
    expected->value = view_dense_like(model, memory);
    expected->lo = view_dense_like(model, memory + bytes);
    expected->hi = view_dense_like(model, memory + 2 * bytes);
    const struct targets targets = {model->role, &expected->value, &expected->lo, &expected->hi};
    return fast_compute(problem, &targets, progress, error);
}

refops_status expected_compute(struct expected *expected, const struct problem *problem,
                               const struct progress *progress, refops_error *error)
{
    *expected = (struct expected){0};
    refops_status status = REFOPS_OK;
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++)
        if (output_view(problem, output))
            status = compute_output(&expected->outputs[output], problem,
                                    output_view(problem, output), progress, error);
    return status;
}

void expected_free(struct expected *expected)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        free(expected->outputs[output].value.data);
        free(expected->outputs[output].marks);
    }
    *expected = (struct expected){0};
}
