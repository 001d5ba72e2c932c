/* A progress line on stderr, if that is a terminal and the work lasts. */
#ifndef REFOPS_SUPPORT_METER_H
#define REFOPS_SUPPORT_METER_H

#include "core/progress.h"

#include <stdbool.h>
#include <stdint.h>

/* From any fixed moment. */
double seconds_now(void);

struct meter {
    struct progress progress; /* hand this to the work */
    const char *label;
    int64_t step, steps; /* progress is reported within step `step` of `steps`, from 0 */
    double next_draw;    /* seconds */
    bool on_terminal, drawn;
};

void meter_start(struct meter *meter, const char *label, int64_t steps);
void meter_set_step(struct meter *meter, int64_t step);

/* Call it before printing anything else. The meter can go on. */
void meter_erase(struct meter *meter);

#endif
