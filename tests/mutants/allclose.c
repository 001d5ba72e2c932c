/* What the usual test would catch: each case of the default suite once, on normal data, with
 * dense tensors and a zeroed output, compared with the reference by
 *     |got - reference| <= atol + rtol * |reference|.
 * A fault counts as caught only by a case that the honest kernel passes. It prints, for each
 * kernel, its name and a count for each tolerance: of catching cases (1 at most, since it stops
 * there), or for the honest kernel of false alarms. */
#include "case/data.h"
#include "core/access.h"
#include "kernel.h"
#include "op/resolved_call.h"
#include "suite/cover.h"
#include "verify/expected.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* torch.allclose's defaults; torch.testing.assert_close's, which go by dtype; and 1e-3. */
enum { ALLCLOSE, ASSERT_CLOSE, LOOSE, TOLERANCE_COUNT };

/* Tensors come from one block, as from a caching allocator, so a stray access is harmless. */
enum { ARENA_BYTES = 64 << 20, GAP = 256 };

static bool is_close(int tolerance, refops_dtype dtype, double got, double reference)
{
    double rtol = tolerance == LOOSE ? 1e-3 : 1e-5, atol = tolerance == LOOSE ? 1e-3 : 1e-8;
    if (tolerance == ASSERT_CLOSE) {
        rtol = dtype == REFOPS_F32 ? 1.3e-6 : dtype == REFOPS_F16 ? 1e-3 : 1.6e-2;
        atol = 1e-5;
        if (!is_float(dtype))
            rtol = atol = 0;
    }
    return got == reference || fabs(got - reference) <= atol + rtol * fabs(reference);
}

/* The cases are not fitted here, so they would not reach the other faults. */
static bool is_listed(enum mutation mutation)
{
    return twin_of(mutation) == HONEST;
}

static void need(refops_status status, const refops_error *error)
{
    if (status == REFOPS_OK)
        return;
    fprintf(stderr, "allclose: %s\n", error->message);
    exit(2);
}

static void run(struct kernel *kernel, const struct problem *problem, char *arena,
                struct resolved_call *resolved)
{
    refops_error error;
    need(resolved_call_make(resolved, problem, &error), &error);
    resolved->call.workspace = memset(arena, 0, GAP);
    arena += GAP;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(problem, role);
        if (!view)
            continue;
        const size_t bytes = (size_t)view_dense_bytes(view), room = (bytes / GAP + 2) * GAP;
        resolved->tensors[role].data = memset(arena, 0, room);
        if (!problem_writes(problem, role))
            memcpy(arena, view->data, bytes);
        arena += room;
    }
    kernel_algorithm(kernel).run(kernel, &resolved->call, &error);
}

/* Sets a bit for each tolerance that the kernel's outputs miss. */
static unsigned failures(struct kernel *kernel, const struct problem *problem,
                         const struct expected *expected, char *arena)
{
    struct resolved_call resolved;
    unsigned failed = 0;
    run(kernel, problem, arena, &resolved);
    for (int output = 0; output < MAX_OUTPUTS && output_view(problem, output); output++) {
        const struct view *reference = &expected->outputs[output].value;
        const struct view got =
            view_dense_like(reference, resolved.tensors[output_view(problem, output)->role].data);
        int64_t at[REFOPS_MAX_RANK] = {0};
        do {
            const double value = view_get(&got, at), wanted = view_get(reference, at);
            for (int tolerance = 0; tolerance < TOLERANCE_COUNT; tolerance++)
                failed |= (unsigned)!is_close(tolerance, got.type->id, value, wanted) << tolerance;
        } while (shape_next(&got.dims, at));
    }
    resolved_call_free(&resolved);
    return failed;
}

static void try_case(const char *line, struct kernel *kernels, int (*counts)[TOLERANCE_COUNT],
                     char *arena)
{
    struct case_spec spec;
    struct case_data data;
    struct expected expected;
    refops_error error;
    need(case_parse(&spec, line, NULL, &error), &error);
    need(case_set(&spec, "data", "normal", &error), &error);
    need(case_plan(&data, &spec, &(struct case_setup){0}, &error), &error);
    need(case_load(&data, &error), &error);
    need(expected_compute(&expected, &data.problem, NULL, &error), &error);

    const unsigned false_alarms = failures(&kernels[HONEST], &data.problem, &expected, arena);
    for (enum mutation mutation = HONEST; mutation < MUTATION_COUNT; mutation++) {
        int *count = counts[mutation];
        unsigned failed = mutation == HONEST ? false_alarms : 0;
        if (mutation != HONEST && is_listed(mutation) && MUTANTS[mutation].op == spec.op &&
            !(count[ALLCLOSE] && count[ASSERT_CLOSE] && count[LOOSE]))
            failed = failures(&kernels[mutation], &data.problem, &expected, arena) & ~false_alarms;
        for (int tolerance = 0; tolerance < TOLERANCE_COUNT; tolerance++)
            if (failed >> tolerance & 1)
                count[tolerance] = mutation == HONEST ? count[tolerance] + 1 : 1;
    }
    expected_free(&expected);
    case_release(&data);
}

int main(void)
{
    static struct kernel kernels[MUTATION_COUNT];
    static int counts[MUTATION_COUNT][TOLERANCE_COUNT];
    static _Alignas(GAP) char arena[ARENA_BYTES];
    struct suite suite = {0};
    refops_error error;
    need(suite_load(&suite, "default", &error), &error);
    need(cover_write_out(&suite, &error), &error);
    for (enum mutation mutation = HONEST; mutation < MUTATION_COUNT; mutation++)
        kernels[mutation].mutation = mutation;
    for (size_t i = 0; i < suite.count; i++)
        try_case(suite.cases[i].line, kernels, counts, arena);
    for (enum mutation mutation = HONEST; mutation < MUTATION_COUNT; mutation++) {
        if (!is_listed(mutation))
            continue;
        printf("%s;%d;%d;%d;%s\n", MUTANTS[mutation].name, counts[mutation][ALLCLOSE],
               counts[mutation][ASSERT_CLOSE], counts[mutation][LOOSE], MUTANTS[mutation].summary);
        kernel_release(&kernels[mutation]);
    }
    suite_free(&suite);
    return 0;
}
