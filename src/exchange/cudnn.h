/* cuDNN's API log, in which a call is a heading and then a line for each argument and field. */
#ifndef REFOPS_EXCHANGE_CUDNN_H
#define REFOPS_EXCHANGE_CUDNN_H

#include "exchange/cudnn_call.h"

/* Takes the words of a line. `call` starts from {0}, and holds the call that is being read. */
void cudnn_read(struct import *import, struct cudnn_call *call, int count, char *const *words,
                int64_t place);

/* Imports the call that is being read, if there is one. */
void cudnn_finish(struct import *import, struct cudnn_call *call);

#endif
