/* Which allowances and conventions would make a wrong result right. They come from the key table.
 */
#ifndef REFOPS_VERIFY_LENIENCY_H
#define REFOPS_VERIFY_LENIENCY_H

#include "case/keys.h"
#include "verify/expected.h"

#include <stdio.h>

/* A leniency is one value of one key that `allow` may set. A set of them has a bit for each. */
enum { MAX_LENIENCIES = 64 };

struct leniencies {
    int count;
    struct leniency {
        enum key key;
        int value;
        bool widens; /* the intervals of ordinary data, so that it can also excuse a real fault */
    } all[MAX_LENIENCIES];
};

struct leniencies leniencies_list(void);

static inline uint64_t leniency_bit(int index)
{
    return (uint64_t)1 << index;
}

/* "ftz=1" + `joint` + "nan=ignore". */
struct key_text leniencies_text(uint64_t set, const char *joint);

/* Whether `got` is right when it is judged again with all of the set. */
bool passes_with(const struct problem *problem, const struct actual *got, uint64_t set);

/* The leniencies of which each alone makes `got` right, and still tests something. */
struct excuses {
    uint64_t set;
    uint64_t tightest; /* the one that accepts the least */
};

/* `verdict` is the one that failed. `only_sharp` leaves out those that widen. */
struct excuses find_excuses(const struct problem *problem, const struct actual *got,
                            const struct verdict *verdict, bool only_sharp);

/* A line with the sharp ones, if there are any. One result is too little to suggest the others. */
void print_excuses(FILE *out, const struct problem *problem, const struct actual *got,
                   const struct verdict *verdict);

#endif
