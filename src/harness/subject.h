/* A case in memory, ready to be run and judged, and the variants that are made from it. */
#ifndef REFOPS_HARNESS_SUBJECT_H
#define REFOPS_HARNESS_SUBJECT_H

#include "case/data.h"
#include "harness/accepts.h"
#include "harness/runs.h"
#include "judge/judge.h"
#include "op/resolved_call.h"

/* Start from {0}. Do not copy or move it. */
struct subject {
    bool planned, loaded, has_expected, has_accepted;
    bool rewritten; /* the inputs are no longer those that its case line gives */
    struct case_data data;
    struct resolved_call resolved; /* without tensor data */
    struct expected expected;
    /* Dense: the outputs before and after a run, and the first that were judged right. */
    struct results before, got, accepted;
    void *memory; /* of those three */
};

/* Each does nothing if it has been done. After a failure, release the subject. */
refops_status subject_plan(struct subject *subject, const struct case_spec *spec,
                           const refops_options *limits, refops_error *error);
refops_status subject_load(struct subject *subject, refops_error *error);
refops_status subject_expect(struct subject *subject, refops_error *error);

void subject_release(struct subject *subject);

/* Makes `subject` that variant of the loaded `base`, unless it is one already that `accepts`
 * takes. False if there is none. Variants have exact data: they test state and strides, and should
 * not fail for any other reason. */
bool subject_vary(struct subject *subject, const struct subject *base, enum variant variant,
                  const struct accepts *accepts, const refops_options *limits);

#endif
