#include "run/runs.h"

#include "core/error.h"
#include "refops/backend.h"
#include "support/text.h"

#include <string.h>

const struct run RUNS[RUN_COUNT] = {
    [RUN_GUARDED] = {"guarded", "dense, aligned tensors between guard bytes", .up_to = SIZE_HUGE},
    [RUN_REPEAT] = {"repeat", "the same call again, with NaN in outputs and workspace",
                    .nan_junk = true, .up_to = SIZE_LARGE},
    [RUN_NEW_DATA] = {"new-data", "the same shapes and addresses, with new weights and data",
                      .variant = VARIANT_NEW_DATA, .up_to = SIZE_LARGE},
    [RUN_NEW_ACT] = {"new-act", "the same shapes and addresses, with another activation",
                     .variant = VARIANT_NEW_ACT},
    [RUN_MISALIGNED] = {"misaligned", "tensors aligned no better than promised",
                        .position = AT_MISALIGNED, .nan_junk = true},
    [RUN_PAGE_AFTER] = {"page-after", "each buffer ends at a protected page", .position = AT_END,
                        .nan_junk = true, .up_to = SIZE_HUGE},
    [RUN_PAGE_BEFORE] = {"page-before", "each buffer starts at a protected page",
                         .position = AT_START},
    [RUN_PITCHED] = {"pitched", "strided views with a gap after each row and plane",
                     .striding = STRIDES_PITCHED, .needs = REFOPS_STRIDED},
    [RUN_SLICED] = {"sliced", "strided views of every second element, at an offset",
                    .position = AT_MISALIGNED, .striding = STRIDES_SLICED, .needs = REFOPS_STRIDED,
                    .nan_junk = true},
    [RUN_TRANSPOSED] = {"transposed", "strided views whose first axis is the innermost",
                        .striding = STRIDES_REVERSED, .needs = REFOPS_STRIDED},
    [RUN_BROADCAST] = {"broadcast", "inputs with stride 0 on one axis", .striding = STRIDES_ZERO,
                       .variant = VARIANT_BROADCAST, .needs = REFOPS_STRIDED},
    [RUN_NEW_KEY] = {"new-key", "the same weights and addresses, with one other key changed",
                     .variant = VARIANT_NEW_KEY},
};

static refops_status no_such_run(const char *name, size_t length, refops_error *error)
{
    char names[256] = "all";
    for (int run = 0; run < RUN_COUNT; run++)
        text_append(names, sizeof names, ", %s", RUNS[run].name);
    return bad_input(error, "--runs: \"%.*s\" is none of %s", (int)length, name, names);
}

refops_status runs_parse(const char *names, unsigned *runs, refops_error *error)
{
    *runs = strcmp(names, "all") == 0 ? ALL_RUNS : 0;
    for (const char *name = *runs ? NULL : names; name;) {
        const size_t length = strcspn(name, ",");
        int run = 0;
        while (run < RUN_COUNT &&
               !(strlen(RUNS[run].name) == length && strncmp(RUNS[run].name, name, length) == 0))
            run++;
        if (run == RUN_COUNT)
            return no_such_run(name, length, error);
        *runs |= 1U << run;
        name = name[length] ? name + length + 1 : NULL;
    }
    /* The first run is what the later ones repeat, and where an algorithm declines a case. */
    *runs |= 1U << RUN_GUARDED;
    return REFOPS_OK;
}
