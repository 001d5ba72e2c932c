/* Compares the fast path with the plain loops, byte for byte. Needs no Check. */
#ifndef REFOPS_TESTS_SAME_BYTES_H
#define REFOPS_TESTS_SAME_BYTES_H

#include "fast/compute.h"

struct comparison {
    int64_t cases;            /* that were compared */
    struct counters counters; /* of the runs that the gate let through */
    char failure[2048];       /* of the last call that returned false */
    /* What the random cases are compared by, if not same_bytes. */
    bool (*agrees)(const struct problem *problem, uint64_t seed, struct comparison *comparison);
};

/* A tensor in memory of its own, with no byte to spare at its end. */
struct test_buffer {
    struct view view;
    char *memory;
    size_t bytes;
};

/* Like `model`; and unless `dense`, misaligned, with gaps and with some axes reversed. */
struct test_buffer buffer_like(const struct view *model, uint64_t seed, bool dense);

/* Runs every output of a prepared problem on every instruction set that the processor has, on one
 * and two threads, with and without intervals. `seed` chooses among those and the targets'
 * strides. Returns whether all gave the plain loops' bytes, or their error. */
bool same_bytes(const struct problem *problem, uint64_t seed, struct comparison *comparison);

/* The same after it has made some inputs hostile or strided. */
bool same_bytes_disturbed(struct problem problem, uint64_t state, struct comparison *comparison);

/* The same for a random case, disturbed likewise. */
bool same_bytes_at_random(refops_op op, uint64_t seed, struct comparison *comparison);

/* Likewise, with the key set to the value. If no case takes that, it compares none and agrees. */
bool same_bytes_with(refops_op op, const char *key, const char *value, uint64_t seed,
                     struct comparison *comparison);

/* Likewise, with random stages after a forward operator. */
bool same_bytes_of_chain(refops_op op, uint64_t seed, struct comparison *comparison);

#endif
