#include "run/outcome.h"

#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const OUTCOME_NAMES[OUTCOME_KIND_COUNT] = {
    "passed", "skipped", "invalid", "wrong", "memory", "unstable", "error", "crash", "hang"};

void outcome_clear(struct outcome *outcome)
{
    outcome->kind = OUTCOME_PASSED;
    outcome->run = RUN_GUARDED;
    outcome->made = outcome->declined = 0;
    outcome->refusal[0] = '\0';
    outcome->saved = outcome->is_extreme = false;
    outcome->excuses = (struct excuses){0};
    outcome->summary[0] = outcome->cause[0] = outcome->details[0] = outcome->variant[0] = '\0';
}

void outcome_set(struct outcome *outcome, enum outcome_kind kind, const char *format, ...)
{
    outcome->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->summary, sizeof outcome->summary, format, arguments);
    va_end(arguments);
}

void outcome_add(struct outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_append_list(outcome->details, sizeof outcome->details, format, arguments);
    va_end(arguments);
}

static void copy_text(char *copy, const char *original, size_t size)
{
    const size_t length = strnlen(original, size - 1);
    memcpy(copy, original, length);
    copy[length] = '\0';
}

void outcome_copy(struct outcome *copy, const struct outcome *original)
{
    copy->kind = (unsigned)original->kind < OUTCOME_KIND_COUNT ? original->kind : OUTCOME_CRASH;
    copy->run = (unsigned)original->run < RUN_COUNT ? original->run : RUN_GUARDED;
    copy->made = original->made;
    copy->declined = original->declined;
    copy_text(copy->refusal, original->refusal, sizeof copy->refusal);
    copy->saved = original->saved;
    copy->is_extreme = original->is_extreme;
    copy->excuses = original->excuses;
    copy_text(copy->summary, original->summary, sizeof copy->summary);
    copy_text(copy->cause, original->cause, sizeof copy->cause);
    copy_text(copy->details, original->details, sizeof copy->details);
    copy_text(copy->variant, original->variant, sizeof copy->variant);
}

static void withdraw_cause(struct outcome *outcome)
{
    char *line = strstr(outcome->details, "\n  cause: ");
    const char *rest = line ? strchr(line + 1, '\n') : NULL;
    if (rest)
        memmove(line, rest, strlen(rest) + 1);
    outcome->cause[0] = '\0';
}

bool outcome_keep_worse(struct outcome *kept, const struct outcome *outcome)
{
    const bool is_variant = RUNS[outcome->run].variant != VARIANT_NONE;
    if (!outcome_failed(kept) ||
        (!outcome_is_mild(outcome) && !(is_variant && outcome->kind == OUTCOME_WRONG))) {
        outcome_copy(kept, outcome);
        return true;
    }
    /* A key clears a case only if it clears every run. A variant has ordinary data, so if it is
     * wrong too, then extremes are not what is at fault. */
    kept->excuses.set &= outcome->excuses.set;
    if (!outcome_is_mild(outcome)) {
        kept->is_extreme = false;
        if (strcmp(kept->cause, "flushing") == 0) /* any fault that gives zeros looks like it */
            withdraw_cause(kept);
        if (!*kept->cause)
            copy_text(kept->cause, outcome->cause, sizeof kept->cause);
    }
    return false;
}
