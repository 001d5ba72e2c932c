#include "check/report_files.h"

#include "check/report_text.h"
#include "run/runs.h"

#include <inttypes.h>

static const char *field_or_empty(const struct record *record, enum field field)
{
    return record_has(record, field) ? record->fields[field] : "";
}

static void print_body(FILE *out, enum escape escape, const char *prefix,
                       const struct record *record)
{
    print_record_body(out, escape, prefix, record);
    if (record->group)
        fprintf(out, "%s  group: %zu\n", prefix, record->group);
}

/* What concerns no one case. */
static void print_overview(FILE *out, enum escape escape, const char *prefix,
                           const struct results *results)
{
    if (results->group_count)
        fprintf(out, "%s" GROUP_HEADING "\n", prefix);
    for (size_t i = 0; i < results->group_count; i++) {
        fputs(prefix, out);
        print_group_line(out, escape, results, i);
    }
    print_advice(out, escape, prefix, results);
}

static void print_tap_record(FILE *out, const struct results *results, size_t index)
{
    const struct record *record = &results->records[index];
    const enum test_status status = record->status;
    const bool ok =
        status == TEST_PASSED || status == TEST_SKIPPED || status == TEST_UNEXPECTED_PASS;
    fprintf(out, "%s %zu - ", ok ? "ok" : "not ok", index + 1);
    print_escaped(out, ESCAPE_TAP, record_owner(results, record));
    fputs(": ", out);
    print_escaped(out, ESCAPE_TAP, field_or_empty(record, FIELD_CASE));
    if (status == TEST_EXPECTED || status == TEST_UNEXPECTED_PASS)
        fputs(" # TODO listed as an expected failure", out);
    if (status == TEST_SKIPPED) {
        fputs(" # SKIP ", out);
        print_escaped(out, ESCAPE_TAP, field_or_empty(record, FIELD_MESSAGE));
    }
    fputc('\n', out);
    if (status != TEST_SKIPPED)
        print_body(out, ESCAPE_LINE, "#", record);
}

void print_tap(FILE *out, const struct results *results)
{
    fprintf(out, "TAP version 13\n1..%zu%s\n", results->record_count,
            results->record_count ? "" : " # SKIP no case is supported");
    for (size_t i = 0; i < results->record_count; i++)
        print_tap_record(out, results, i);
    print_overview(out, ESCAPE_LINE, "# ", results);
    const struct totals totals = results_totals(results);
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
    for (int status = 0; status < TEST_STATUS_COUNT; status++)
        tests += counts[status];
    fprintf(out,
            " tests=\"%" PRId64 "\" failures=\"%" PRId64 "\" errors=\"%" PRId64
            "\" skipped=\"%" PRId64 "\"",
            tests, counts[TEST_FAILED], counts[TEST_INVALID],
            counts[TEST_SKIPPED] + counts[TEST_EXPECTED]);
}

static void print_testcase(FILE *out, const struct results *results, const struct record *record)
{
    static const char *const ELEMENTS[TEST_STATUS_COUNT] = {"system-out", "failure", "error",
                                                            "skipped",    "skipped", "system-out"};
    const enum test_status status = record->status;
    fputs("    <testcase", out);
    print_attribute(out, "classname", record_owner(results, record));
    print_attribute(out, "name", field_or_empty(record, FIELD_CASE));
    fprintf(out, " time=\"%.6f\"", record->seconds);
    if (status == TEST_PASSED && !record_has(record, FIELD_DETAILS)) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, ">\n      <%s", ELEMENTS[status]);
    if (status != TEST_PASSED && status != TEST_UNEXPECTED_PASS)
        print_attribute(out, "message", field_or_empty(record, FIELD_MESSAGE));
    if (status == TEST_FAILED && record_has(record, FIELD_FAILURE))
        print_attribute(out, "type", record->fields[FIELD_FAILURE]);
    fputs(status == TEST_EXPECTED ? ">listed as an expected failure\n" : ">", out);
    if (status != TEST_SKIPPED)
        print_body(out, ESCAPE_XML, "", record);
    fprintf(out, "</%s>\n    </testcase>\n", ELEMENTS[status]);
}

void print_junit(FILE *out, const struct results *results)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite", out);
    print_attribute(out, "name", results->backend->described.name);
    print_junit_counts(out, results->counts);
    fprintf(out, " time=\"%.3f\">\n", results->seconds);
    for (size_t i = 0; i < results->record_count; i++)
        print_testcase(out, results, &results->records[i]);
    if (results->group_count || results->warning_count) {
        fputs("    <system-out>", out);
        print_overview(out, ESCAPE_XML, "", results);
        fputs("</system-out>\n", out);
    }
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
            tally->counts[TEST_PASSED], tally->counts[TEST_FAILED], tally->counts[TEST_EXPECTED],
            tally->declined + tally->unfitted, tally->runs);
    for (int run = 0, printed = 0; run < RUN_COUNT; run++)
        if (tally->runs_made >> run & 1)
            fprintf(out, "%s\"%s\"", printed++ ? ", " : "", RUNS[run].name);
    print_member(out, "], ", "untested", accepts_unnamed(tally->algorithm->accepts));
    if (*tally->allow)
        print_member(out, ", ", "suggested_allow", tally->allow);
    if (*tally->idle_reason)
        print_member(out, ", ", "never_ran", tally->idle_reason);
    fputc('}', out);
}

static void print_json_overview(FILE *out, const struct results *results)
{
    fputs("\n  ],\n  \"groups\": [", out);
    for (size_t i = 0; i < results->group_count; i++)
        fprintf(out, "%s\n    {\"group\": %zu, \"count\": %" PRId64 ", \"result\": %zu}",
                i ? "," : "", i + 1, results->groups[i].count, results->groups[i].record);
    fputs("\n  ],\n  \"warnings\": [", out);
    for (size_t i = 0; i < results->warning_count; i++) {
        fputs(i ? ",\n    \"" : "\n    \"", out);
        print_escaped(out, ESCAPE_JSON, results->warnings[i]);
        fputc('"', out);
    }
}

static void print_json_record(FILE *out, const struct results *results, const struct record *record)
{
    static const char *const STATUS_NAMES[TEST_STATUS_COUNT] = {
        "passed", "failed", "invalid", "skipped", "expected_failure", "unexpected_pass"};
    static const char *const FIELDS[FIELD_COUNT] = {
        "case",   "failure",        "run",    "message",         "cause", "details", "cleared_by",
        "shrunk", "shrunk_message", "replay", "original_replay", "saved"};
    print_member(out, "\n    {", "status", STATUS_NAMES[record->status]);
    if (record->tally)
        print_member(out, ", ", "algorithm", record_owner(results, record));
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (record_has(record, field))
            print_member(out, ", ", FIELDS[field], record->fields[field]);
    if (record_has(record, FIELD_SHRUNK))
        fprintf(out, ", \"shrunk_input_elements\": %" PRId64, record->shrunk_elements);
    if (record->group)
        fprintf(out, ", \"group\": %zu", record->group);
    fprintf(out, ", \"seconds\": %.6f}", record->seconds);
}

void print_json(FILE *out, const struct results *results)
{
    const struct totals totals = results_totals(results);
    print_member(out, "{\n  ", "refops", REFOPS_VERSION);
    print_member(out, ",\n  ", "backend", results->backend->described.name);
    if (results->stopped)
        print_member(out, ",\n  ", "stopped", results->stopped);
    fprintf(out,
            ",\n  \"exit_status\": %d,\n  \"passed\": %" PRId64 ",\n  \"failed\": %" PRId64
            ",\n  \"skipped\": %" PRId64 ",\n  \"seconds\": %.3f,\n  \"algorithms\": [",
            results_exit_status(results), totals.passed, totals.failed, totals.skipped,
            results->seconds);
    for (size_t i = 0; i < results->tally_count; i++) {
        fputs(i ? "," : "", out);
        print_json_tally(out, &results->tallies[i]);
    }
    print_json_overview(out, results);
    fputs("\n  ],\n  \"results\": [", out);
    for (size_t i = 0; i < results->record_count; i++) {
        fputs(i ? "," : "", out);
        print_json_record(out, results, &results->records[i]);
    }
    fputs("\n  ]\n}\n", out);
}
