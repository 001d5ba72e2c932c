/* How much a pass proves. */
#ifndef REFOPS_VERIFY_STRENGTH_H
#define REFOPS_VERIFY_STRENGTH_H

#include "verdict/outputs.h"

/* From a sample of the outputs. */
enum weakness strength_weakness(const struct problem *problem);

/* Whether the inputs of a floating-point operator have so few bits that a kernel could drop some of
 * those that its dtype has, and lose nothing. */
bool strength_lacks_precision(const struct problem *problem);

#endif
