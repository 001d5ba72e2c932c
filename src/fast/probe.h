/* The probe of verdict/probe.h, reading its sums some ten times sooner. */
#ifndef REFOPS_FAST_PROBE_H
#define REFOPS_FAST_PROBE_H

#include "verdict/probe.h"

/* Like probe_open. The terms and facts that it reads are the plain loop's, but for `running`. */
refops_status fast_probe_open(struct probe *probe, const struct problem *problem,
                              refops_error *error);

#endif
