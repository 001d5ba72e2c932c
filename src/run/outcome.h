/* A request to try one case on one algorithm, and what came of it. Both are plain data, since they
 * pass between processes. */
#ifndef REFOPS_RUN_OUTCOME_H
#define REFOPS_RUN_OUTCOME_H

#include "case/spec.h"
#include "run/runs.h"
#include "verify/leniency.h"

enum { CASE_LINE_SIZE = 16384, DETAILS_SIZE = 8192 };

struct request {
    size_t algorithm;
    bool users_case; /* if invalid it is an error, not a skip; and it may get a warning */
    bool all_runs;   /* even if the case is large */
    bool explain;    /* a wrong result is reported in full, diagnosed, and sought excuses for */
    uint64_t judged_with; /* leniencies that replace the case's keys, unknown to the kernel */
    char line[CASE_LINE_SIZE];
    char folder[CASE_PATH_SIZE]; /* that the line's paths start from; may be empty */
    char save[CASE_PATH_SIZE];   /* where a failure's golden folder goes; may be empty */
};

enum outcome_kind {
    OUTCOME_PASSED,
    OUTCOME_SKIPPED,
    OUTCOME_INVALID, /* the case or refops, and not the kernel, is at fault */
    /* Failures. */
    OUTCOME_WRONG,
    OUTCOME_MEMORY,   /* it wrote where it must not, or touched a protected page */
    OUTCOME_UNSTABLE, /* it claims to be reproducible and is not */
    OUTCOME_ERROR,    /* it returned one */
    OUTCOME_CRASH,
    OUTCOME_HANG,
    OUTCOME_KIND_COUNT
};

extern const char *const OUTCOME_NAMES[OUTCOME_KIND_COUNT];

/* In a summary, before bytes that a target sent. They do not tell one fault from another. */
#define QUOTE_FOLLOWS ". It sent: "

struct outcome {
    enum outcome_kind kind;
    enum run_kind run; /* the last that was started */
    unsigned made;     /* a bit for each run that the algorithm took and passed */
    /* A bit for each later run of the same case that the algorithm declined, and the first reason.
     */
    unsigned declined;
    char refusal[160];
    bool saved;
    bool is_extreme; /* the worst elements of a wrong result all involve NaN, infinity or underflow
                      */
    struct excuses excuses;       /* of a wrong result */
    char summary[1280];           /* one line */
    char cause[64];               /* the id of a confirmed cause, or empty */
    char details[DETAILS_SIZE];   /* indented lines */
    char variant[CASE_LINE_SIZE]; /* the case of that run, if it is not the one asked for */
};

static inline bool outcome_failed(const struct outcome *outcome)
{
    return outcome->kind >= OUTCOME_WRONG;
}

/* Whether the failure may be a mere convention, and so must not keep later runs from being made. */
static inline bool outcome_is_mild(const struct outcome *outcome)
{
    return outcome->kind == OUTCOME_WRONG && (outcome->is_extreme || outcome->excuses.set);
}

/* `kept` holds a case's failure so far, if any, and `outcome` that of a later run. Keeps the one to
 * report, and says whether that is the later. */
bool outcome_keep_worse(struct outcome *kept, const struct outcome *outcome);

void outcome_clear(struct outcome *outcome);

__attribute__((format(printf, 3, 4))) void
outcome_set(struct outcome *outcome, enum outcome_kind kind, const char *format, ...);

/* Appends to the details. */
__attribute__((format(printf, 2, 3))) void outcome_add(struct outcome *outcome, const char *format,
                                                       ...);

/* The copy is well formed even if a faulty kernel has written over the original. */
void outcome_copy(struct outcome *copy, const struct outcome *original);

#endif
