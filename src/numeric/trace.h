/* A record of what the plain loops did for one element, for `refops explain`. */
#ifndef REFOPS_NUMERIC_TRACE_H
#define REFOPS_NUMERIC_TRACE_H

#include "numeric/numerics.h"

struct sum;
struct sum_facts;

enum event_kind {
    /* Terms of a sum; `sum` is its state afterwards. */
    EVENT_TERM,     /* x */
    EVENT_PRODUCT,  /* x * w */
    EVENT_QUOTIENT, /* x / divisor */
    EVENT_OPTIONAL, /* x, if taken */
    EVENT_LEFT_OUT, /* not x */
    EVENT_BIAS,     /* x */
    EVENT_RESIDUAL, /* x */
    /* x is a candidate for a maximum, and the best so far if taken. */
    EVENT_CANDIDATE,
    /* x, and w if it has a view, are the arguments of an elementwise function. */
    EVENT_ARGUMENTS,
    /* A fused operator convolves the pixel x.at. Its next candidate or term is that pixel. */
    EVENT_CONVOLVE,
    /* A sum is complete: `facts`. */
    EVENT_SUM,
    /* A step of requantisation: `name` is a formula, and x.value its value. */
    EVENT_STEP,
    /* The stage called `name` gave `result`. */
    EVENT_STAGE
};

/* Pointers in an event last only while it is being recorded. */
struct event {
    enum event_kind kind;
    struct operand x, w;
    int64_t divisor;
    bool taken;
    const struct sum *sum;
    const struct sum_facts *facts;
    const char *name;
    struct result result;
};

/* Whether the event is one step of a loop: a term or a candidate. */
static inline bool event_is_tap(const struct event *event)
{
    return event->kind <= EVENT_CANDIDATE;
}

struct trace {
    void (*record)(struct trace *trace, const struct event *event);
};

/* These do nothing if `trace` is NULL. */
void trace_step(struct trace *trace, const char *formula, double value);
void trace_sum(struct trace *trace, const struct sum_facts *facts);
void trace_arguments(struct trace *trace, struct operand a, struct operand b);
void trace_candidate(struct trace *trace, struct operand x, bool wins);
void trace_convolve(struct trace *trace, struct operand pixel);
struct result trace_stage(struct trace *trace, const char *name, struct result result);

/* result_clamp, as a stage if there is a clamp. */
struct result trace_clamp(struct trace *trace, const struct numerics *numerics,
                          struct result result, const refops_clamp *clamp);

#endif
