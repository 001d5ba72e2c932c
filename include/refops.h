/* refops: exact reference results and proven intervals for convolution and pooling kernels. */
#ifndef REFOPS_H
#define REFOPS_H

#include "refops/backend.h"
#include "refops/case.h"
#include "refops/ops.h"
#include "refops/suite.h"
#include "refops/types.h"

#endif
