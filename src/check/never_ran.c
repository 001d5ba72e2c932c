#include "check/never_ran.h"

#include "accepts/pattern.h"
#include "run/interrupt.h"
#include "support/text.h"

#include <string.h>

static bool has_pattern_for(const struct accepts *accepts, refops_op op)
{
    for (size_t i = 0; i < accepts->count; i++)
        if (accepts->patterns[i].op == op)
            return true;
    return false;
}

/* The backend's conditions and the algorithm's together, where a contradiction can be seen. */
static void add_obstacles(struct tally *tally, refops_op op)
{
    const struct accepts *accepts = tally->algorithm->accepts;
    const struct pattern *pattern = accepts->patterns;
    while (pattern->op != op)
        pattern++;
    text_append(tally->idle_reason, sizeof tally->idle_reason,
                "no case could be rewritten to meet all of `%s", OPS[op].name);
    for (int i = 0; i < pattern->count; i++)
        if (!pattern->conditions[i].implied)
            text_append(tally->idle_reason, sizeof tally->idle_reason, " %s=%s",
                        trait_of(pattern->conditions[i].trait).name, pattern->conditions[i].text);
    text_append(tally->idle_reason, sizeof tally->idle_reason, "`");
    if (pattern_lacks_mixed(pattern))
        text_append(tally->idle_reason, sizeof tally->idle_reason,
                    "; for integers beside floats, add mixed=1");
}

static void explain_unfitted(struct tally *tally, const struct suite *suite)
{
    const struct accepts *accepts = tally->algorithm->accepts;
    for (size_t i = 0; i < suite->count; i++) {
        struct case_spec spec;
        if (case_parse(&spec, suite->cases[i].line, suite->folder, NULL) != REFOPS_OK ||
            !has_pattern_for(accepts, spec.op))
            continue;
        add_obstacles(tally, spec.op);
        if (suite->cases[i].freedom == KEEP_GEOMETRY)
            text_append(tally->idle_reason, sizeof tally->idle_reason,
                        "; this suite keeps each layer's filter, stride and padding");
        return;
    }
    if (suite->count == 0) {
        add_obstacles(tally, accepts->patterns->op);
        return;
    }
    const char *joint = "the suite has no case of ";
    for (refops_op op = 0; (int)op < OP_COUNT; op++)
        if (has_pattern_for(accepts, op)) {
            text_append(tally->idle_reason, sizeof tally->idle_reason, "%s%s", joint, OPS[op].name);
            joint = " or ";
        }
}

void explain_never_ran(struct tally *tally, const struct results *results,
                       const struct suite *suite)
{
    char *reason = tally->idle_reason;
    const size_t size = sizeof tally->idle_reason;
    if (tally_judged(tally))
        return;
    if (tally->declined)
        text_append(reason, size, "it declined every case that it was offered, the first with: %s",
                    tally->reasons[0].text);
    else if (tally->counts[TEST_INVALID])
        text_append(reason, size, "every case that it was offered is invalid");
    else if (results->stopped || is_interrupted())
        text_append(reason, size, "the run stopped before its turn");
    else if (tally->unfitted)
        explain_unfitted(tally, suite);
    else
        text_append(reason, size, "no case was left for it, by the suite, --shard or --time");
}
