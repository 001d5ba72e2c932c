/* What the kernel of a hypothesis may store. */
#ifndef REFOPS_DIAGNOSE_PREDICT_H
#define REFOPS_DIAGNOSE_PREDICT_H

#include "diagnose/hypothesis.h"

struct range hypothesis_predict(const struct hypothesis *hypothesis, const int64_t *at);

#endif
