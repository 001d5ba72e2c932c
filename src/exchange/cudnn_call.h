/* One call in cuDNN's API log, and its case. */
#ifndef REFOPS_EXCHANGE_CUDNN_CALL_H
#define REFOPS_EXCHANGE_CUDNN_CALL_H

#include "exchange/draft.h"

enum { CUDNN_TEXT_SIZE = 80, CUDNN_MOST_DESCRIPTORS = 7 };

enum cudnn_field {
    CUDNN_TYPE,
    CUDNN_SIZES,
    CUDNN_STRIDES,
    CUDNN_PADS,
    CUDNN_END_PADS,
    CUDNN_DILATIONS,
    CUDNN_GROUPS,
    CUDNN_FORMAT,
    CUDNN_MODE,
    CUDNN_MATH,
    CUDNN_NAN,
    CUDNN_VIRTUAL,
    CUDNN_ALPHA, /* from here on they are arguments of the call itself */
    CUDNN_BETA,
    CUDNN_RESIDUAL_SCALE,
    CUDNN_ALGORITHM,
    CUDNN_FIELD_COUNT
};

/* In that order. Ends with NULL. */
extern const char *const CUDNN_FIELD_NAMES[CUDNN_FIELD_COUNT + 1];

/* As the log spells them. A field that it does not show is empty. */
struct cudnn_fields {
    char text[CUDNN_FIELD_COUNT][CUDNN_TEXT_SIZE];
};

struct cudnn_call {
    int64_t version, place;
    char function[CUDNN_TEXT_SIZE]; /* or the graph API's operation; empty between calls */
    struct cudnn_fields arguments, descriptors[CUDNN_MOST_DESCRIPTORS];
    int count;                  /* of descriptors */
    bool is_garbled;            /* a value is cut off, or came twice */
    char name[CUDNN_TEXT_SIZE]; /* of the field that is being read */
    bool awaits_value;
};

/* Adds its case, or the reason why it has none. Calls that compute nothing are passed over. */
void cudnn_call_add(struct import *import, const struct cudnn_call *call);

#endif
