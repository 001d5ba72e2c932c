/* Saying where a wrong output is wrong, and why. */
#ifndef REFOPS_DIAGNOSE_DIAGNOSE_H
#define REFOPS_DIAGNOSE_DIAGNOSE_H

#include "diagnose/locate.h"

/* Texts are empty if there is nothing to say. */
struct diagnosis {
    int64_t wrong; /* of the elements that were looked at */
    struct location location;
    const char *cause_id; /* "flip", "bias-missing", ...; NULL unless recomputing confirmed one */
    char cause[512];      /* one line */
    char key[32];         /* "ftz=1", if a case can say that the kernel does this */
    char rivals[512];     /* with no cause: explanations that these inputs cannot tell apart */
};

/* It recomputes only a sample of a large output. It cannot fail. */
void diagnose(const struct evidence *evidence, struct diagnosis *diagnosis);

/* "where: ...", "cause: ..." or "unclear: ..." and the map, as lines that start with `indent`, cut
 * to fit. Returns the length. */
size_t diagnosis_print(const struct diagnosis *diagnosis, const char *indent, char *text,
                       size_t size);

#endif
