#include "harness/ledger.h"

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

static bool keep(struct ledger *ledger, const struct record *record)
{
    if (ledger->record_count == ledger->record_capacity) {
        const size_t capacity = 2 * ledger->record_capacity + 256;
        struct record *grown = realloc(ledger->records, capacity * sizeof *grown);
        if (!grown)
            return false;
        ledger->records = grown;
        ledger->record_capacity = capacity;
    }
    struct record *copy = &ledger->records[ledger->record_count++];
    *copy = *record;
    bool complete = true;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        copy->fields[field] = record_has(record, field) ? strdup(record->fields[field]) : NULL;
        complete = complete && record_has(copy, field) == record_has(record, field);
    }
    return complete;
}

refops_status ledger_add(struct ledger *ledger, const struct record *record, refops_error *error)
{
    ledger->counts[record->standing]++;
    if (record->tally)
        record->tally->counts[record->standing]++;
    if (ledger->keeps_records && !keep(ledger, record))
        return no_memory(error, "the report");
    return REFOPS_OK;
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->record_count; i++)
        for (int field = 0; field < FIELD_COUNT; field++)
            free((char *)ledger->records[i].fields[field]);
    free(ledger->records);
    free(ledger->tallies);
    *ledger = (struct ledger){0};
}

int64_t tally_judged(const struct tally *tally)
{
    return tally->counts[STANDING_PASSED] + tally->counts[STANDING_FAILED] +
           tally->counts[STANDING_EXPECTED];
}

struct totals ledger_totals(const struct ledger *ledger)
{
    const int64_t *counts = ledger->counts;
    struct totals totals = {counts[STANDING_PASSED],
                            counts[STANDING_FAILED] + counts[STANDING_INVALID],
                            counts[STANDING_SKIPPED] + counts[STANDING_EXPECTED]};
    totals.skipped += ledger->unfitted;
    return totals;
}

int ledger_exit_status(const struct ledger *ledger)
{
    if (ledger->counts[STANDING_INVALID])
        return REFOPS_BAD_INPUT;
    if (ledger->counts[STANDING_FAILED])
        return REFOPS_MISMATCH;
    if (ledger->counts[STANDING_PASSED] || ledger->counts[STANDING_EXPECTED])
        return REFOPS_OK;
    return REFOPS_UNSUPPORTED;
}

const char *record_owner(const struct ledger *ledger, const struct record *record)
{
    return record->tally ? record->tally->algorithm->described.name
                         : ledger->backend->described.name;
}
