/* What an algorithm takes: its `accepts` patterns and its `allow` text. docs/reference/suites.md
 * has the grammar. */
#ifndef REFOPS_ACCEPTS_ACCEPTS_H
#define REFOPS_ACCEPTS_ACCEPTS_H

#include "case/spec.h"
#include "op/problem.h"

/* Never changed once it is made, so threads may share it. */
struct accepts;

/* Any may be NULL. The algorithm's texts narrow and override the backend's. */
struct accepts_texts {
    const char *backend_accepts, *algorithm_accepts;
    const char *backend_allow, *algorithm_allow;
    bool knows_everything; /* the reference itself, which is of every format */
};

refops_status accepts_parse(struct accepts **accepts, const struct accepts_texts *texts,
                            refops_error *error);
void accepts_free(struct accepts *accepts);

/* Reads no tensor data. If false, `reason` (which may be NULL) gets a message such as
 * "takes only dtype={f32,f16}", which depends on the pattern and not on the problem. */
bool accepts_match(const struct accepts *accepts, const struct problem *problem,
                   refops_error *reason);

/* The two `allow` texts merged: "operands=tf32 nan=ignore", or "". */
const char *accepts_allow(const struct accepts *accepts);

/* A fitted line omits the keys of `allow` that mean nothing to it, such as `ties` for an average,
 * and its replay line gives their defaults. A case that is made from either may need them. */
enum allow_rule {
    ALLOW_UNSET,   /* the keys that the case does not give */
    ALLOW_DEFAULTS /* also those that it gives at their defaults */
};

/* Sets keys of `allow` in the case and its stages. */
void accepts_add_allow(const struct accepts *accepts, struct case_spec *spec, enum allow_rule rule);

/* case_apply for keys that describe a kernel. Its conventions reach the stages too. */
refops_status apply_kernel_keys(struct case_spec *spec, const char *pairs, refops_error *error);

/* The features that go untested because no pattern names them, for the summary of a run:
 * "bias, act, clamp", or "". */
const char *accepts_unnamed(const struct accepts *accepts);

#endif
