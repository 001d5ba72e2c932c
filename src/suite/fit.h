/* Fitting a suite to what one algorithm accepts. */
#ifndef REFOPS_SUITE_FIT_H
#define REFOPS_SUITE_FIT_H

#include "accepts/accepts.h"
#include "suite/suite.h"

struct fit_counts {
    int64_t kept, rewritten; /* together, the cases of `fitted` */
    int64_t unsupported, duplicates;
    /* Left out for a later feature that no pattern names, and not counted as skipped: a backend
     * that took everything goes on skipping nothing. */
    int64_t unknown;
    int64_t designed; /* added by the covering design; they count as rewritten */
};

/* Fills the empty `fitted` with the cases to run on the algorithm, in the suite's order and with
 * its `place`s. Every line is complete: it holds the algorithm's allowances and conventions, and
 * replays alone. The covering design, if the suite has one, comes last.
 *
 * A built-in case that no pattern takes is rewritten until one does, or else left out. A KEEP_ALL
 * case only gains the keys of `allow` that it does not set itself, and is always passed on: its
 * files are not read here, so ask accepts_match (and `usable`) about every case once it is
 * loaded. */
refops_status fit_suite(const struct suite *suite, const struct accepts *accepts,
                        struct suite *fitted, struct fit_counts *counts, refops_error *error);

#endif
