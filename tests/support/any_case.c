#include "support/any_case.h"

#include "suite/fit.h"

#include <check.h>
#include <stdio.h>

void any_random_case(uint64_t seed, int64_t index, struct sketch_line *line)
{
    struct accepts *accepts;
    struct suite drawn = {0}, fitted = {0};
    struct fit_counts counts;
    ck_assert(!accepts_parse(&accepts, &(struct accepts_texts){.knows_everything = true}, NULL));
    ck_assert(!suite_add_random(&drawn, seed, index, 1, NULL));
    ck_assert(!fit_suite(&drawn, accepts, &fitted, &counts, NULL) && fitted.count == 1);
    snprintf(line->text, sizeof line->text, "%s", fitted.cases->line);
    suite_free(&drawn);
    suite_free(&fitted);
    accepts_free(accepts);
}
