/* The words for the public enumerations, in the order of their values. Each list ends in NULL. */
#ifndef REFOPS_CORE_NAMES_H
#define REFOPS_CORE_NAMES_H

#include "refops/types.h"

extern const char *const ACT_NAMES[],
    *const FN_NAMES[], *const MODE_NAMES[],
                           *const INDEX_NAMES[],
                               *const TIES_NAMES[],
                                   *const NAN_NAMES[], *const REQUANT_NAMES[],
                                                           *const ROUND_NAMES[],
                                                               *const MATH_NAMES[],
                                                                   *const ACC_NAMES[],
                                                                       *const OPERANDS_NAMES[],
                                                                           *const TRANSFORM_NAMES[];

/* Fails, naming `key`, unless `value` has a name in the list. */
refops_status check_named(const char *key, int value, const char *const *names,
                          refops_error *error);

#endif
