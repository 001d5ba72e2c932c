#include "check/exec.h"

#include "check/check.h"
#include "core/error.h"
#include "link/description.h"

static int repeat_refusal(void *refusal, refops_error *error)
{
    *error = *(refops_error *)refusal;
    return (int)error->status;
}

static int never_run(void *refusal, const refops_call *call, refops_error *error)
{
    (void)call;
    return repeat_refusal(refusal, error);
}

/* A command that describes no backend is reported as one that did not open. */
static refops_status report_refusal(struct check_options options, refops_error refusal,
                                    struct report_targets *reports, int *exit_status,
                                    refops_error *error)
{
    const refops_backend absent = {.size = sizeof absent,
                                   .name = "exec",
                                   .run = never_run,
                                   .user = &refusal,
                                   .open = repeat_refusal};
    options.list = false;
    options.algorithms.count = options.expect.count = 0;
    return check_backend(&absent, &options, reports, exit_status, error);
}

refops_status check_command(const struct check_options *options, struct report_targets *reports,
                            int *exit_status, refops_error *error)
{
    struct description description;
    refops_status status =
        description_fetch(&description, options->exec, options->worker.timeout, error);
    if (status == REFOPS_OK) {
        struct check_options own = *options;
        own.worker.runner.remote =
            (struct remote_settings){options->exec, description.text, options->worker.timeout};
        own.worker.runner.left_out |= 1U << RUN_PAGE_AFTER | 1U << RUN_PAGE_BEFORE;
        status = check_backend(&description.backend, &own, reports, exit_status, error);
    } else if (status == REFOPS_UNSUPPORTED || status == REFOPS_BACKEND_ERROR) {
        status = report_refusal(*options, *error, reports, exit_status, error);
    }
    description_free(&description);
    return status;
}
