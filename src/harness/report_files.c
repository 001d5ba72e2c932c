/* The reports for programs: TAP, JUnit XML and JSON. */
#include "harness/ledger.h"

#include "harness/runs.h"

#include <inttypes.h>

static const char *field_or_empty(const struct record *record, enum field field)
{
    return record_has(record, field) ? record->fields[field] : "";
}

static void print_tap_record(FILE *out, const struct ledger *ledger, size_t index)
{
    const struct record *record = &ledger->records[index];
    const enum standing standing = record->standing;
    const bool ok = standing == STANDING_PASSED || standing == STANDING_SKIPPED ||
                    standing == STANDING_UNEXPECTED_PASS;
    fprintf(out, "%s %zu - ", ok ? "ok" : "not ok", index + 1);
    print_escaped(out, ESCAPE_TAP, record_owner(ledger, record));
    fputs(": ", out);
    print_escaped(out, ESCAPE_TAP, field_or_empty(record, FIELD_CASE));
    if (standing == STANDING_EXPECTED || standing == STANDING_UNEXPECTED_PASS)
        fputs(" # TODO listed as an expected failure", out);
    if (standing == STANDING_SKIPPED) {
        fputs(" # SKIP ", out);
        print_escaped(out, ESCAPE_TAP, field_or_empty(record, FIELD_MESSAGE));
    }
    fputc('\n', out);
    if (standing != STANDING_SKIPPED)
        print_record_body(out, ESCAPE_LINE, "#", record);
}

void print_tap(FILE *out, const struct ledger *ledger)
{
    fprintf(out, "TAP version 13\n1..%zu%s\n", ledger->record_count,
            ledger->record_count ? "" : " # SKIP no case is supported");
    for (size_t i = 0; i < ledger->record_count; i++)
        print_tap_record(out, ledger, i);
    const struct totals totals = ledger_totals(ledger);
    fprintf(out, "# %" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped\n", totals.passed,
            totals.failed, totals.skipped);
}

static void print_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    print_escaped(out, ESCAPE_XML, value);
    fputc('"', out);
}

static void print_junit_counts(FILE *out, const int64_t *counts)
{
    int64_t tests = 0;
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        tests += counts[standing];
    fprintf(out,
            " tests=\"%" PRId64 "\" failures=\"%" PRId64 "\" errors=\"%" PRId64
            "\" skipped=\"%" PRId64 "\"",
            tests, counts[STANDING_FAILED], counts[STANDING_INVALID],
            counts[STANDING_SKIPPED] + counts[STANDING_EXPECTED]);
}

static void print_testcase(FILE *out, const struct ledger *ledger, const struct record *record)
{
    static const char *const ELEMENTS[STANDING_COUNT] = {"system-out", "failure", "error",
                                                         "skipped",    "skipped", "system-out"};
    const enum standing standing = record->standing;
    fputs("    <testcase", out);
    print_attribute(out, "classname", record_owner(ledger, record));
    print_attribute(out, "name", field_or_empty(record, FIELD_CASE));
    fprintf(out, " time=\"%.6f\"", record->seconds);
    if (standing == STANDING_PASSED && !record_has(record, FIELD_DETAILS)) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, ">\n      <%s", ELEMENTS[standing]);
    if (standing != STANDING_PASSED && standing != STANDING_UNEXPECTED_PASS)
        print_attribute(out, "message", field_or_empty(record, FIELD_MESSAGE));
    if (standing == STANDING_FAILED && record_has(record, FIELD_FAILURE))
        print_attribute(out, "type", record->fields[FIELD_FAILURE]);
    fputs(standing == STANDING_EXPECTED ? ">listed as an expected failure\n" : ">", out);
    if (standing != STANDING_SKIPPED)
        print_record_body(out, ESCAPE_XML, "", record);
    fprintf(out, "</%s>\n    </testcase>\n", ELEMENTS[standing]);
}

void print_junit(FILE *out, const struct ledger *ledger)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite", out);
    print_attribute(out, "name", ledger->backend->described.name);
    print_junit_counts(out, ledger->counts);
    fprintf(out, " time=\"%.3f\">\n", ledger->seconds);
    for (size_t i = 0; i < ledger->record_count; i++)
        print_testcase(out, ledger, &ledger->records[i]);
    fputs("  </testsuite>\n</testsuites>\n", out);
}

static void print_member(FILE *out, const char *before, const char *name, const char *value)
{
    fprintf(out, "%s\"%s\": \"", before, name);
    print_escaped(out, ESCAPE_JSON, value);
    fputc('"', out);
}

static void print_json_tally(FILE *out, const struct tally *tally)
{
    print_member(out, "\n    {", "name", tally->algorithm->described.name);
    fprintf(out,
            ", \"passed\": %" PRId64 ", \"failed\": %" PRId64 ", \"expected\": %" PRId64
            ", \"unsupported\": %" PRId64 ", \"runs\": %" PRId64 ", \"kinds_of_run\": [",
            tally->counts[STANDING_PASSED], tally->counts[STANDING_FAILED],
            tally->counts[STANDING_EXPECTED], tally->declined + tally->unfitted, tally->runs);
    for (int run = 0, printed = 0; run < RUN_COUNT; run++)
        if (tally->runs_made >> run & 1)
            fprintf(out, "%s\"%s\"", printed++ ? ", " : "", RUNS[run].name);
    print_member(out, "], ", "untested", accepts_unnamed(tally->algorithm->accepts));
    fputc('}', out);
}

static void print_json_record(FILE *out, const struct ledger *ledger, const struct record *record)
{
    static const char *const STANDINGS[STANDING_COUNT] = {
        "passed", "failed", "invalid", "skipped", "expected_failure", "unexpected_pass"};
    static const char *const FIELDS[FIELD_COUNT] = {"case",   "failure", "run",    "message",
                                                    "cause",  "details", "shrunk", "shrunk_message",
                                                    "replay", "saved"};
    print_member(out, "\n    {", "status", STANDINGS[record->standing]);
    if (record->tally)
        print_member(out, ", ", "algorithm", record_owner(ledger, record));
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (record_has(record, field))
            print_member(out, ", ", FIELDS[field], record->fields[field]);
    if (record_has(record, FIELD_SHRUNK))
        fprintf(out, ", \"shrunk_input_elements\": %" PRId64, record->shrunk_elements);
    fprintf(out, ", \"seconds\": %.6f}", record->seconds);
}

void print_json(FILE *out, const struct ledger *ledger)
{
    const struct totals totals = ledger_totals(ledger);
    print_member(out, "{\n  ", "refops", REFOPS_VERSION);
    print_member(out, ",\n  ", "backend", ledger->backend->described.name);
    if (ledger->stopped)
        print_member(out, ",\n  ", "stopped", ledger->stopped);
    fprintf(out,
            ",\n  \"exit_status\": %d,\n  \"passed\": %" PRId64 ",\n  \"failed\": %" PRId64
            ",\n  \"skipped\": %" PRId64 ",\n  \"seconds\": %.3f,\n  \"algorithms\": [",
            ledger_exit_status(ledger), totals.passed, totals.failed, totals.skipped,
            ledger->seconds);
    for (size_t i = 0; i < ledger->tally_count; i++) {
        fputs(i ? "," : "", out);
        print_json_tally(out, &ledger->tallies[i]);
    }
    fputs("\n  ],\n  \"results\": [", out);
    for (size_t i = 0; i < ledger->record_count; i++) {
        fputs(i ? "," : "", out);
        print_json_record(out, ledger, &ledger->records[i]);
    }
    fputs("\n  ]\n}\n", out);
}
