#include "check/report_text.h"

#include "core/integer.h"

#include <inttypes.h>
#include <string.h>

static void print_line(FILE *out, enum escape escape, const char *prefix, const char *label,
                       const char *text)
{
    fprintf(out, "%s  %s", prefix, label);
    print_escaped(out, escape, text);
    fputc('\n', out);
}

void print_record_body(FILE *out, enum escape escape, const char *prefix,
                       const struct record *record)
{
    const char *const *fields = record->fields;
    char label[64] = "";
    if (record_has(record, FIELD_RUN))
        snprintf(label, sizeof label, "%s (%s run): ", fields[FIELD_FAILURE], fields[FIELD_RUN]);
    if (record_has(record, FIELD_MESSAGE))
        print_line(out, escape, prefix, label, fields[FIELD_MESSAGE]);
    if (record_has(record, FIELD_DETAILS))
        print_escaped_lines(out, escape, prefix, fields[FIELD_DETAILS]);
    snprintf(label, sizeof label,
             "shrunk to %" PRId64 " input element%s: ", record->shrunk_elements,
             record->shrunk_elements == 1 ? "" : "s");
    if (record_has(record, FIELD_SHRUNK))
        print_line(out, escape, prefix, label, fields[FIELD_SHRUNK]);
    if (record_has(record, FIELD_SHRUNK_MESSAGE))
        print_line(out, escape, prefix, "  ", fields[FIELD_SHRUNK_MESSAGE]);
    if (record_has(record, FIELD_REPLAY))
        print_line(out, escape, prefix, "replay: ", fields[FIELD_REPLAY]);
    if (record_has(record, FIELD_SAVED))
        print_line(out, escape, prefix, "saved: ", fields[FIELD_SAVED]);
}

void print_record(FILE *out, const struct results *results, const struct record *record)
{
    static const char *const WORDS[TEST_STATUS_COUNT] = {"PASS", "FAIL",  "INVALID",
                                                         "SKIP", "XFAIL", "UNEXPECTED PASS"};
    fprintf(out, "%s ", WORDS[record->status]);
    print_escaped(out, ESCAPE_LINE, record_owner(results, record));
    fputs(": ", out);
    print_escaped(out, ESCAPE_LINE, record->fields[FIELD_CASE]);
    fputc('\n', out);
    print_record_body(out, ESCAPE_LINE, "", record);
}

static void print_table(FILE *out, const struct results *results)
{
    int64_t width = (int64_t)strlen("algorithm");
    for (size_t i = 0; i < results->tally_count; i++)
        width = max64(width, (int64_t)strlen(results->tallies[i].algorithm->described.name));
    const bool any_expected = results->counts[TEST_EXPECTED] > 0;
    fprintf(out, "%-*s   passed  failed%s  unsupported     runs\n", (int)width, "algorithm",
            any_expected ? "  expected" : "");
    for (size_t i = 0; i < results->tally_count; i++) {
        const struct tally *tally = &results->tallies[i];
        const char *name = tally->algorithm->described.name;
        print_escaped(out, ESCAPE_LINE, name);
        fprintf(out, "%*s %8" PRId64 " %7" PRId64, (int)(width - (int64_t)strlen(name)), "",
                tally->counts[TEST_PASSED], tally->counts[TEST_FAILED]);
        if (any_expected)
            fprintf(out, " %9" PRId64, tally->counts[TEST_EXPECTED]);
        fprintf(out, " %12" PRId64 " %8" PRId64 "%s\n", tally->declined + tally->unfitted,
                tally->runs, tally_judged(tally) ? "" : "  NEVER RAN");
    }
}

static void print_reasons(FILE *out, const struct tally *tally)
{
    int64_t others = tally->declined;
    print_escaped(out, ESCAPE_LINE, tally->algorithm->described.name);
    fputs(tally_judged(tally) ? " did not take:\n" : " never ran, so nothing is known of it\n",
          out);
    if (tally->unfitted)
        fprintf(out, "%8" PRId64 "  outside its `accepts`\n", tally->unfitted);
    for (int i = 0; i < REASONS_KEPT && tally->reasons[i].count; i++) {
        fprintf(out, "%8" PRId64, tally->reasons[i].count);
        print_line(out, ESCAPE_LINE, "", "", tally->reasons[i].text);
        others -= tally->reasons[i].count;
    }
    if (others)
        fprintf(out, "%8" PRId64 "  for other reasons, which --verbose shows\n", others);
}

static void print_unnamed(FILE *out, const struct results *results)
{
    const char *first = accepts_unnamed(results->tallies[0].algorithm->accepts);
    for (size_t i = 1; i < results->tally_count; i++)
        if (strcmp(first, accepts_unnamed(results->tallies[i].algorithm->accepts)) != 0) {
            fputs("Features that an algorithm's `accepts` does not name were not tested; --list "
                  "shows them.\n",
                  out);
            return;
        }
    if (*first)
        fprintf(out, "Not tested, since `accepts` does not name them: %s.\n", first);
}

void print_summary(FILE *out, const struct results *results, bool verbose)
{
    if (results->tally_count)
        print_table(out, results);
    for (size_t i = 0; i < results->tally_count; i++) {
        const struct tally *tally = &results->tallies[i];
        if (!tally_judged(tally) || (verbose ? tally->declined : tally->counts[TEST_SKIPPED]))
            print_reasons(out, tally);
    }
    if (results->tally_count)
        print_unnamed(out, results);
    if (results->stopped)
        fprintf(out, "Stopped early: %s.\n", results->stopped);
    const struct totals totals = results_totals(results);
    fprintf(out, "%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped\n", totals.passed,
            totals.failed, totals.skipped);
}
