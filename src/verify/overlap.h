/* A result that lies in an input's memory has replaced what it should be judged by. */
#ifndef REFOPS_VERIFY_OVERLAP_H
#define REFOPS_VERIFY_OVERLAP_H

#include "op/problem.h"

/* Fails if an output and an input have a byte in common. Views that only interleave have none. */
refops_status overlap_check(const struct problem *problem, refops_error *error);

#endif
