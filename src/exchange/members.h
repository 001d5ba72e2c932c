/* A resolved call as a list of named numbers, which depends on no machine's structs. It is what
 * `check --exec` sends to a target, and what a suite's C table is written from. */
#ifndef REFOPS_EXCHANGE_MEMBERS_H
#define REFOPS_EXCHANGE_MEMBERS_H

#include "case/keys.h"

enum { MOST_MEMBER_VALUES = 7, MOST_MEMBERS = 2 * MAX_KEYS + 32 };

struct member {
    const char *part; /* the pointer in refops_call: "conv", "geometry", ... */
    char name[32];    /* in that struct: "stride", "quant.src_zero", "pool[2]" */
    int count;
    int64_t values[MOST_MEMBER_VALUES]; /* of a real number, its bits */
    refops_dtype real_type;             /* f32 or f64 for a real number, and else 0 */
    double real;
    const char *word; /* of an enumerator, or NULL */
};

struct members {
    int count;
    struct member all[MOST_MEMBERS];
};

/* Those parameters of a call, or of one of its stages, that are not 0. */
void list_members(const refops_call *stage, struct members *members);

struct channel_array {
    const char *member; /* of refops_quant */
    enum key key;
    refops_tensor tensor;
};

/* The per-channel arrays that the call has. Returns their number. */
int list_channel_arrays(const refops_call *call, struct channel_array arrays[CHANNEL_KEY_COUNT]);

#endif
