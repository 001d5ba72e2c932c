/* A convolution's element, with its products or their sum twisted. */
#ifndef REFOPS_DIAGNOSE_RETELL_H
#define REFOPS_DIAGNOSE_RETELL_H

#include "diagnose/hypothesis.h"

struct result retold_result(const struct hypothesis *hypothesis, const int64_t *at);

#endif
