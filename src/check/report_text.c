#include "check/report_text.h"

#include "core/integer.h"

#include <inttypes.h>
#include <string.h>

/* Per algorithm. */
enum { GROUPS_PRINTED = 20 };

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
    if (record_has(record, FIELD_CLEARED_BY))
        print_line(out, escape, prefix, "cleared by: ", fields[FIELD_CLEARED_BY]);
    snprintf(label, sizeof label,
             "shrunk to %" PRId64 " input element%s: ", record->shrunk_elements,
             record->shrunk_elements == 1 ? "" : "s");
    if (record_has(record, FIELD_SHRUNK))
        print_line(out, escape, prefix, label, fields[FIELD_SHRUNK]);
    if (record_has(record, FIELD_SHRUNK_MESSAGE))
        print_line(out, escape, prefix, "  ", fields[FIELD_SHRUNK_MESSAGE]);
    if (record_has(record, FIELD_REPLAY))
        print_line(out, escape, prefix, "replay: ", fields[FIELD_REPLAY]);
    if (record_has(record, FIELD_ORIGINAL_REPLAY))
        print_line(out, escape, prefix, "replay the original: ", fields[FIELD_ORIGINAL_REPLAY]);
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

void print_first_failure(FILE *out, const struct results *results, const struct record *record)
{
    print_escaped(out, ESCAPE_LINE, record_owner(results, record));
    fputs(" has a failure, which is reported at the end: ", out);
    print_escaped(out, ESCAPE_LINE, record->fields[FIELD_CASE]);
    fputc('\n', out);
}

static void print_group(FILE *out, const struct results *results, size_t index)
{
    const struct group *group = &results->groups[index];
    struct record record = results->records[group->record];
    /* Beyond the shrinks, a group gets only its message and its replay line. */
    if (!group->is_investigated)
        record.fields[FIELD_DETAILS] = NULL;
    print_record(out, results, &record);
    if (group->count > 1 || results->group_count > 1)
        fprintf(out, "  group %zu: %" PRId64 " case%s\n", index + 1, group->count,
                group->count == 1 ? "" : "s");
    fputc('\n', out);
}

static bool is_printed(const struct results *results, size_t index, bool verbose)
{
    const struct group *group = &results->groups[index];
    const struct record *record = &results->records[group->record];
    int earlier = 0;
    for (size_t i = 0; i < index; i++)
        earlier += results->records[results->groups[i].record].tally == record->tally;
    return verbose || earlier < GROUPS_PRINTED || group->is_investigated ||
           record_has(record, FIELD_CLEARED_BY);
}

void print_group_line(FILE *out, enum escape escape, const struct results *results, size_t index)
{
    const struct group *group = &results->groups[index];
    const struct record *record = &results->records[group->record];
    const char *const *fields = record->fields;
    fprintf(out, "%5zu %6" PRId64 "  ", index + 1, group->count);
    print_escaped(out, escape, record_owner(results, record));
    fprintf(out, ": %s", fields[FIELD_FAILURE]);
    if (record_has(record, FIELD_CLEARED_BY))
        fprintf(out, ", cleared by %s", fields[FIELD_CLEARED_BY]);
    else if (record_has(record, FIELD_CAUSE))
        fprintf(out, ", %s", fields[FIELD_CAUSE]);
    else if (group->signature.kind == OUTCOME_MEMORY)
        fprintf(out, ", %.*s", (int)strcspn(group->signature.detail, ","), group->signature.detail);
    else if (group->signature.is_extreme)
        fputs(", at extreme values", out);
    fputs(": ", out);
    print_escaped(out, escape, record_smallest_case(record));
    fputc('\n', out);
}

static void print_groups(FILE *out, const struct results *results, bool verbose)
{
    size_t left_out = 0;
    for (size_t i = 0; i < results->group_count; i++)
        if (is_printed(results, i, verbose))
            print_group(out, results, i);
        else
            left_out++;
    if (results->group_count < 2)
        return;
    fputs(GROUP_HEADING "\n", out);
    for (size_t i = 0; i < results->group_count; i++)
        if (is_printed(results, i, verbose))
            print_group_line(out, ESCAPE_LINE, results, i);
    if (left_out)
        fprintf(out, "and %zu more, which --verbose prints\n", left_out);
    fputc('\n', out);
}

void print_advice(FILE *out, enum escape escape, const char *prefix, const struct results *results)
{
    for (size_t i = 0; i < results->warning_count; i++) {
        fprintf(out, "%swarning: ", prefix);
        print_escaped(out, escape, results->warnings[i]);
        fputc('\n', out);
    }
    for (size_t i = 0; i < results->tally_count; i++) {
        const struct tally *tally = &results->tallies[i];
        size_t cleared = 0;
        if (!tally->suggested)
            continue;
        for (size_t j = 0; j < tally->failures.count; j++)
            cleared += tally->failures.all[j].cleared_by != 0;
        fputs(prefix, out);
        print_escaped(out, escape, tally->algorithm->described.name);
        fprintf(out,
                ": %s would clear %zu of its %zu failure%s. If the kernel is meant to work so, "
                "declare it:\n%s    .allow = \"%s\"\n",
                leniencies_text(tally->suggested, " and ").text, cleared, tally->failures.count,
                tally->failures.count == 1 ? "" : "s", prefix, tally->allow);
    }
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
    if (*tally->idle_reason)
        print_line(out, ESCAPE_LINE, "", "why: ", tally->idle_reason);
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
    print_groups(out, results, verbose);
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
    print_advice(out, ESCAPE_LINE, "", results);
    const struct totals totals = results_totals(results);
    fprintf(out, "%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped\n", totals.passed,
            totals.failed, totals.skipped);
}
