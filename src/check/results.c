#include "check/results.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

void tally_decline(struct tally *tally, const char *reason)
{
    tally->declined++;
    for (int i = 0; i < REASONS_KEPT; i++) {
        char *text = tally->reasons[i].text;
        const size_t size = sizeof tally->reasons[i].text;
        if (tally->reasons[i].count == 0)
            snprintf(text, size, "%s", reason);
        if (strncmp(text, reason, size - 1) == 0) {
            tally->reasons[i].count++;
            return;
        }
    }
}

static bool keep(struct results *results, const struct record *record)
{
    if (results->record_count == results->record_capacity) {
        const size_t capacity = 2 * results->record_capacity + 256;
        struct record *grown = realloc(results->records, capacity * sizeof *grown);
        if (!grown)
            return false;
        results->records = grown;
        results->record_capacity = capacity;
    }
    struct record *copy = &results->records[results->record_count++];
    *copy = *record;
    bool complete = true;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        copy->fields[field] = record_has(record, field) ? strdup(record->fields[field]) : NULL;
        complete = complete && record_has(copy, field) == record_has(record, field);
    }
    return complete;
}

refops_status results_add(struct results *results, const struct record *record, refops_error *error)
{
    results->counts[record->status]++;
    if (record->tally)
        record->tally->counts[record->status]++;
    if ((results->keeps_records || record->status == TEST_FAILED) && !keep(results, record))
        return no_memory(error, "the report");
    return REFOPS_OK;
}

bool record_set(struct record *kept, enum field field, const char *text)
{
    char *copy = text && *text ? strdup(text) : NULL;
    const bool is_complete = copy || !text || !*text;
    free((char *)kept->fields[field]);
    kept->fields[field] = copy;
    return is_complete;
}

bool results_add_group(struct results *results, const struct group *group)
{
    struct group *grown = realloc(results->groups, (results->group_count + 1) * sizeof *grown);
    if (!grown)
        return false;
    results->groups = grown;
    grown[results->group_count++] = *group;
    return true;
}

bool results_sort_groups(struct results *results)
{
    const size_t count = results->group_count;
    struct group *sorted = calloc(count + 1, sizeof *sorted);
    size_t *numbers = calloc(count + 1, sizeof *numbers); /* new by old; 0 stays 0 */
    const bool done = sorted && numbers;
    size_t placed = 0;
    for (int rank = 0; done && placed < count; rank++)
        for (size_t i = 0; i < count; i++)
            if (results->groups[i].rank == rank) {
                sorted[placed++] = results->groups[i];
                numbers[i + 1] = placed;
            }
    for (size_t i = 0; done && i < results->record_count; i++)
        results->records[i].group = numbers[results->records[i].group];
    for (size_t i = 0; done && i < count; i++)
        results->groups[i] = sorted[i];
    free(sorted);
    free(numbers);
    return done;
}

bool results_warn(struct results *results, const char *warning)
{
    char **grown = realloc(results->warnings, (results->warning_count + 1) * sizeof *grown);
    if (!grown)
        return false;
    results->warnings = grown;
    grown[results->warning_count] = strdup(warning);
    if (!grown[results->warning_count])
        return false;
    results->warning_count++;
    return true;
}

void results_free(struct results *results)
{
    for (size_t i = 0; i < results->warning_count; i++)
        free(results->warnings[i]);
    free(results->warnings);
    free(results->groups);
    for (size_t i = 0; i < results->tally_count; i++)
        failures_free(&results->tallies[i].failures);
    for (size_t i = 0; i < results->record_count; i++)
        for (int field = 0; field < FIELD_COUNT; field++)
            free((char *)results->records[i].fields[field]);
    free(results->records);
    free(results->tallies);
    *results = (struct results){0};
}

int64_t tally_judged(const struct tally *tally)
{
    return tally->counts[TEST_PASSED] + tally->counts[TEST_FAILED] + tally->counts[TEST_EXPECTED];
}

struct totals results_totals(const struct results *results)
{
    const int64_t *counts = results->counts;
    struct totals totals = {counts[TEST_PASSED], counts[TEST_FAILED] + counts[TEST_INVALID],
                            counts[TEST_SKIPPED] + counts[TEST_EXPECTED]};
    totals.skipped += results->unfitted;
    return totals;
}

int results_exit_status(const struct results *results)
{
    if (results->counts[TEST_INVALID])
        return REFOPS_BAD_INPUT;
    if (results->counts[TEST_FAILED])
        return REFOPS_MISMATCH;
    if (results->counts[TEST_PASSED] || results->counts[TEST_EXPECTED])
        return REFOPS_OK;
    return REFOPS_UNSUPPORTED;
}

const char *record_owner(const struct results *results, const struct record *record)
{
    return record->tally ? record->tally->algorithm->described.name
                         : results->backend->described.name;
}
