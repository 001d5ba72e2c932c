/* A case in memory, ready to be run and judged, and the variants that are made from it. */
#ifndef REFOPS_RUN_FIXTURE_H
#define REFOPS_RUN_FIXTURE_H

#include "accepts/accepts.h"
#include "case/data.h"
#include "op/resolved_call.h"
#include "run/runs.h"
#include "verify/judge.h"

/* Start from {0}. Do not copy or move it. */
struct fixture {
    bool planned, loaded, has_expected, has_accepted;
    bool rewritten; /* the inputs are no longer those that its case line gives */
    struct case_data data;
    struct resolved_call resolved; /* without tensor data */
    struct expected expected;
    /* Dense: the outputs before and after a run, and the first that were judged right. */
    struct actual before, got, accepted;
    void *memory; /* of those three */
};

/* Each does nothing if it has been done. After a failure, release the fixture. */
refops_status fixture_plan(struct fixture *fixture, const struct case_spec *spec,
                           const refops_options *limits, refops_error *error);
refops_status fixture_load(struct fixture *fixture, refops_error *error);
refops_status fixture_expect(struct fixture *fixture, refops_error *error);

void fixture_release(struct fixture *fixture);

/* Makes `fixture` that variant of the loaded `base`, unless it is one already that `accepts`
 * takes. False if there is none. Variants have exact data: they test state and strides, and should
 * not fail for any other reason. */
bool fixture_vary(struct fixture *fixture, const struct fixture *base, enum variant variant,
                  const struct accepts *accepts, const refops_options *limits);

/* Makes `fixture` the new-data variant of `base`, with one change: to that key, or from KEY_COUNT
 * on to a stage. The bias and a stage's b get other values. False if `accepts` takes no such case.
 */
bool fixture_change_key(struct fixture *fixture, const struct fixture *base, unsigned change,
                        const struct accepts *accepts, const refops_options *limits);

#endif
