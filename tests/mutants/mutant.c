/* `mutant NAME ARGUMENTS...` is `refops check` on the kernel with that fault.
 * `mutant` alone lists each name, its twin, its cause and its report's pattern, with `;` between.
 * MUTANT_ACCEPTS and MUTANT_ALLOW in the environment narrow what the kernel claims. */
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (enum mutation mutation = HONEST; mutation < MUTATION_COUNT; mutation++) {
        const struct mutant *mutant = &MUTANTS[mutation];
        if (argc == 1) {
            printf("%s;%s;%s;%s\n", mutant->name, MUTANTS[twin_of(mutation)].name, mutant->cause,
                   mutant->where);
        } else if (strcmp(argv[1], mutant->name) == 0) {
            struct kernel kernel = {.mutation = mutation};
            refops_algorithm algorithm = kernel_algorithm(&kernel);
            if (getenv("MUTANT_ACCEPTS"))
                algorithm.accepts = getenv("MUTANT_ACCEPTS");
            algorithm.allow = getenv("MUTANT_ALLOW");
            const refops_backend backend = {.size = sizeof backend,
                                            .name = "mutant",
                                            .algorithms = &algorithm,
                                            .algorithm_count = 1};
            argv[1] = argv[0];
            const int status = refops_main(&backend, argc - 1, argv + 1);
            kernel_release(&kernel);
            return status;
        }
    }
    if (argc > 1)
        fprintf(stderr, "mutant: no fault is called '%s'\n", argv[1]);
    return argc > 1 ? 2 : 0;
}
