#include "fast/reference.h"

refops_status reference_compute(const struct problem *problem, const struct targets *targets,
                                const struct progress *progress, refops_error *error)
{
    const refops_status status = plain_compute(problem, targets, error);
    if (progress)
        progress->report(progress->user, 1);
    return status;
}
