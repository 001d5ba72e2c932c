/* Many random cases of every operator, fast beside plain. Without Check, so that it also builds
 * for another architecture and under ThreadSanitizer.
 *
 *     agree FIRST_SEED COUNT      COUNT cases of each operator
 */
#include "support/same_bytes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FAILURES_SHOWN = 3 };

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: agree FIRST_SEED COUNT\n", stderr);
        return REFOPS_BAD_INPUT;
    }
    const uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    const struct kernels *sets[MOST_INSTRUCTION_SETS];
    printf("instruction sets:");
    for (int i = 0, listed = kernels_list(sets); i < listed; i++)
        printf(" %s", sets[i]->name);
    printf("\n");

    int64_t passed = 0, failed = 0;
    for (int op = 0; op < OP_COUNT; op++) {
        struct comparison comparison = {0};
        int shown = 0;
        for (uint64_t seed = first; seed < first + count; seed++) {
            const bool may_chain = OPS[op].output == ROLE_DST && seed % 4 == 3;
            const bool agree =
                same_bytes_at_random((refops_op)op, seed, &comparison) &&
                (!may_chain || same_bytes_of_chain((refops_op)op, seed, &comparison));
            passed += agree;
            failed += !agree;
            if (!agree && shown++ < FAILURES_SHOWN)
                printf("%s\n", comparison.failure);
        }
        const struct counters *counters = &comparison.counters;
        printf("%-22s %5.1f%% of %" PRId64 " elements settled in vectors\n", OPS[op].name,
               100 - 100 * (double)counters->redone / (double)counters->elements,
               counters->elements);
    }
    printf("%" PRId64 " passed, %" PRId64 " failed, 0 skipped\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
