#include "check/signature.h"

#include "core/integer.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* "past the end of src", whatever the distance and whichever guard saw it. */
static const char *place_in(const char *summary)
{
    static const char *const PLACES[] = {"past the end of", "before the start of", "in a gap of"};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        if (strstr(summary, PLACES[i]))
            return strstr(summary, PLACES[i]);
    return summary;
}

static void copy_without_digits(char *copy, size_t size, const char *text)
{
    const char *quote = strstr(text, QUOTE_FOLLOWS);
    size_t length = 0;
    for (; *text && text != quote && length < size - 1; text++)
        if (!isdigit((unsigned char)*text))
            copy[length++] = *text;
    copy[length] = '\0';
}

struct signature signature_of(refops_op op, const struct outcome *failure)
{
    struct signature signature = {.op = op, .kind = failure->kind};
    if (failure->kind == OUTCOME_WRONG) {
        signature.run = RUNS[failure->run].striding == STRIDES_DENSE ? failure->run : RUN_PITCHED;
        signature.is_extreme = failure->is_extreme;
        snprintf(signature.detail, sizeof signature.detail, "%s", failure->cause);
    } else if (failure->kind != OUTCOME_UNSTABLE) {
        copy_without_digits(signature.detail, sizeof signature.detail,
                            failure->kind == OUTCOME_MEMORY ? place_in(failure->summary)
                                                            : failure->summary);
    }
    return signature;
}

bool signatures_equal(const struct signature *a, const struct signature *b)
{
    return a->op == b->op && a->kind == b->kind && a->run == b->run &&
           a->is_extreme == b->is_extreme && strcmp(a->detail, b->detail) == 0;
}

int signature_rank(const struct signature *signature)
{
    if (signature->kind == OUTCOME_WRONG)
        return signature->is_extreme ? 3 : 1;
    return signature->kind == OUTCOME_MEMORY ? 0 : 2;
}
