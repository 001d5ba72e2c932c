/* One self-contained HTML page with a case's tensors and the story of every output element.
 * page.js only shows and highlights what is written here. */
#ifndef REFOPS_EXPLAIN_PAGE_H
#define REFOPS_EXPLAIN_PAGE_H

#include "verify/judge.h"

#include <stdio.h>

struct page {
    const struct problem *problem; /* prepared */
    const char *title;
    const struct expected *expected;
    const struct actual *got;      /* its outputs may be absent */
    const struct verdict *verdict; /* NULL if they all are */
    const int64_t *at;             /* the element that is shown first */
};

/* Fails with REFOPS_TOO_LARGE if the case cannot be drawn. It reads no tensor data. */
refops_status page_check_size(const struct problem *problem, refops_error *error);

refops_status page_write(FILE *out, const struct page *page, refops_error *error);

#endif
