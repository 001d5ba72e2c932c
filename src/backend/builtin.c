#include "backend/builtin.h"

#include "fast/compute.h"
#include "numeric/float_state.h"
#include "verify/expected.h"

static refops_status compute(const refops_call *call, bool plain, refops_error *error)
{
    struct problem problem;
    refops_status status = problem_resolve(&problem, call, error);
    if (status != REFOPS_OK)
        return status;
    if (plain)
        problem.options.plain = 1;
    status = problem_prepare(&problem, error);
    for (int output = 0; output < MAX_OUTPUTS && status == REFOPS_OK; output++) {
        const struct view *view = output_view(&problem, output);
        if (view)
            status = fast_compute(&problem, &(struct targets){.role = view->role, .value = view},
                                  NULL, error);
    }
    problem_release(&problem);
    return status;
}

/* An algorithm is called in its host's floating-point state. */
static int compute_in_default_state(const refops_call *call, bool plain, refops_error *error)
{
    fenv_t saved;
    float_state_reset(&saved);
    const refops_status status = compute(call, plain, error);
    float_state_restore(&saved);
    return (int)status;
}

static int run_reference(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return compute_in_default_state(call, false, error);
}

static int run_plain(void *user, const refops_call *call, refops_error *error)
{
    (void)user;
    return compute_in_default_state(call, true, error);
}

static size_t workspace_size(void *user, const refops_call *call)
{
    (void)user;
    fenv_t saved;
    float_state_reset(&saved);
    struct problem problem;
    const bool resolved = problem_resolve(&problem, call, NULL) == REFOPS_OK;
    const size_t bytes = resolved ? (size_t)problem_workspace_bytes(&problem) : 0;
    float_state_restore(&saved);
    return bytes;
}

bool algorithm_is_builtin(const refops_algorithm *algorithm)
{
    return algorithm->run == run_reference || algorithm->run == run_plain;
}

const refops_algorithm FALLBACK_ALGORITHM = {.size = sizeof(refops_algorithm),
                                             .name = "fallback",
                                             .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED,
                                             .run = run_reference};

static const refops_algorithm PLAIN_ALGORITHM = {.size = sizeof(refops_algorithm),
                                                 .name = "plain",
                                                 .attributes = REFOPS_REPRODUCIBLE | REFOPS_NAIVE |
                                                               REFOPS_STRIDED,
                                                 .workspace_size = workspace_size,
                                                 .run = run_plain};

const struct builtin_backend BUILTIN_BACKENDS[] = {
    {{.size = sizeof(refops_backend),
      .name = "reference",
      .run = run_reference,
      .attributes = REFOPS_REPRODUCIBLE | REFOPS_STRIDED},
     "the oracle, by its quickest route"},
    {{.size = sizeof(refops_backend),
      .name = "plain",
      .algorithms = &PLAIN_ALGORITHM,
      .algorithm_count = 1},
     "the oracle's plain loops"},
    {{0}, NULL},
};
