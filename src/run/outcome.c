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
    outcome->made = 0;
    outcome->saved = false;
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
    copy->saved = original->saved;
    copy_text(copy->summary, original->summary, sizeof copy->summary);
    copy_text(copy->cause, original->cause, sizeof copy->cause);
    copy_text(copy->details, original->details, sizeof copy->details);
    copy_text(copy->variant, original->variant, sizeof copy->variant);
}
