/* Why an algorithm was judged on no case. */
#ifndef REFOPS_CHECK_NEVER_RAN_H
#define REFOPS_CHECK_NEVER_RAN_H

#include "check/results.h"
#include "suite/suite.h"

/* Sets the tally's `idle_reason` if it never ran. `suite` holds the cases before fitting; it is
 * empty if they were drawn as the run went. */
void explain_never_ran(struct tally *tally, const struct results *results,
                       const struct suite *suite);

#endif
