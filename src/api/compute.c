/* The public calls that compute a reference or an interval, or ask about a call. */
#include "refops/ops.h"

#include "api/host_state.h"
#include "core/error.h"
#include "fast/compute.h"

#include <inttypes.h>
#include <string.h>

const char *refops_version(void)
{
    return REFOPS_VERSION;
}

static refops_status check_writable(const struct problem *problem, const struct view *view,
                                    const refops_tensor *tensor, refops_error *error)
{
    const char *name = role_name(view->role);
    if (!view->data)
        return bad_input(error, "%s is missing, or its data is NULL", name);
    if (tensor->rank != view->stored.rank) /* deduced, but the buffer's size is unknown */
        return bad_input(error, "%s: it has no shape; this case needs %s", name,
                         shape_text(&view->stored).text);
    for (int axis = 0; axis < view->stored.rank; axis++)
        if (view->stored.size[axis] > 1 && view->stored_stride[axis] == 0)
            return bad_input(error, "%s: an output cannot have stride 0 on axis %d", name, axis);

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *input = problem_view(problem, role);
        if (input && !problem_writes(problem, role) && input->data == view->data &&
            !(problem->op->id == REFOPS_ELEMWISE && view_same_elements(input, view)))
            return bad_input(error, "%s: it shares its memory with %s", name, role_name(role));
    }
    return REFOPS_OK;
}

static refops_status compute_targets(struct problem *problem, const struct targets *targets,
                                     int count, refops_error *error)
{
    const int64_t needed = problem_workspace_bytes(problem);
    if (problem->workspace && problem->workspace_bytes < (size_t)needed)
        return bad_input(error, "workspace: it has %zu bytes, but %" PRId64 " are needed",
                         problem->workspace_bytes, needed);
    refops_status status = problem_check_limits(problem, 0, error);
    if (status == REFOPS_OK)
        status = problem_prepare(problem, error);
    for (int i = 0; i < count && status == REFOPS_OK; i++)
        status = fast_compute(problem, &targets[i], NULL, error);
    problem_release(problem);
    return status;
}

static refops_status compute(const refops_call *call, refops_error *error)
{
    struct problem problem;
    refops_status status = problem_resolve(&problem, call, error);
    struct targets targets[ROLE_COUNT];
    int count = 0;
    for (enum role role = 0; role < ROLE_COUNT && status == REFOPS_OK; role++) {
        if (!problem_writes(&problem, role))
            continue;
        const struct view *output = problem_view(&problem, role);
        status = check_writable(&problem, output, call_tensor(call, role), error);
        targets[count++] = (struct targets){.role = role, .value = output};
    }
    return status == REFOPS_OK ? compute_targets(&problem, targets, count, error) : status;
}

refops_status refops_compute(const refops_call *call, refops_error *error)
{
    struct host_state saved;
    host_state_reset(&saved);
    const refops_status status = compute(call, error);
    host_state_restore(&saved);
    return status;
}

static refops_status view_of_bound(struct view *view, const char *name, const refops_tensor *tensor,
                                   const struct problem *problem, const struct view *output,
                                   refops_error *error)
{
    refops_status status = view_of_twin(view, tensor, output, error);
    if (status == REFOPS_OK && view->type != output->type)
        status = bad_input(error, "its dtype is %s, but the output's is %s", view->type->name,
                           output->type->name);
    if (status == REFOPS_OK)
        status = check_writable(problem, view, tensor, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", name);
    return status;
}

static refops_status interval(const refops_call *call, const char *name, const refops_tensor *lo,
                              const refops_tensor *hi, refops_error *error)
{
    struct problem problem;
    refops_status status = problem_resolve(&problem, call, error);
    if (status != REFOPS_OK)
        return status;
    const enum role role = name ? role_named(name) : problem.op->output;
    if (role == ROLE_COUNT || !problem_writes(&problem, role))
        return bad_input(error, "this %s has no output called '%s'; it has %s", problem.op->name,
                         name, role_name(problem.op->output));

    const struct view *output = problem_view(&problem, role);
    struct view lo_view, hi_view;
    status = view_of_bound(&lo_view, "lo", lo, &problem, output, error);
    if (status == REFOPS_OK)
        status = view_of_bound(&hi_view, "hi", hi, &problem, output, error);
    const struct targets targets = {.role = role, .lo = &lo_view, .hi = &hi_view};
    return status == REFOPS_OK ? compute_targets(&problem, &targets, 1, error) : status;
}

refops_status refops_interval(const refops_call *call, const char *name, const refops_tensor *lo,
                              const refops_tensor *hi, refops_error *error)
{
    struct host_state saved;
    host_state_reset(&saved);
    const refops_status status = interval(call, name, lo, hi, error);
    host_state_restore(&saved);
    return status;
}

static refops_status resolve(struct problem *problem, const refops_call *call, refops_error *error)
{
    struct host_state saved;
    host_state_reset(&saved);
    const refops_status status = problem_resolve(problem, call, error);
    host_state_restore(&saved);
    return status;
}

refops_status refops_output_shape(const refops_call *call, refops_tensor *dst, refops_error *error)
{
    if (!call || !dst)
        return bad_input(error, "the call or dst is NULL");
    const refops_tensor wishes = {.dtype = dst->dtype, .layout = dst->layout};
    refops_call query = *call;
    query.dst = &wishes;
    struct problem problem;
    const refops_status status = resolve(&problem, &query, error);
    if (status != REFOPS_OK)
        return status;
    const struct view *output = problem_output(&problem);
    dst->dtype = output->type->id;
    dst->rank = output->stored.rank;
    memcpy(dst->shape, output->stored.size, sizeof dst->shape);
    return REFOPS_OK;
}

refops_status refops_workspace_size(const refops_call *call, size_t *bytes, refops_error *error)
{
    if (!bytes)
        return bad_input(error, "bytes is NULL");
    struct problem problem;
    const refops_status status = resolve(&problem, call, error);
    *bytes = status == REFOPS_OK ? (size_t)problem_workspace_bytes(&problem) : 0;
    return status;
}
