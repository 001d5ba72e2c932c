/* What a run of `check` has found so far. The reports are written from it. */
#ifndef REFOPS_CHECK_RESULTS_H
#define REFOPS_CHECK_RESULTS_H

#include "backend/backend.h"
#include "check/failures.h"

enum test_status {
    TEST_PASSED,
    TEST_FAILED,
    TEST_INVALID, /* a user's case that cannot be run; it counts as failed */
    TEST_SKIPPED,
    TEST_EXPECTED,        /* a failure that was listed; it counts as skipped */
    TEST_UNEXPECTED_PASS, /* an entry of that list, not a case; it is not counted */
    TEST_STATUS_COUNT
};

/* The texts of a record. JSON uses these names, in lower case. */
enum field {
    FIELD_CASE, /* or, for a check of the run as a whole, its name */
    FIELD_FAILURE,
    FIELD_RUN,
    FIELD_MESSAGE,
    FIELD_CAUSE,
    FIELD_DETAILS,
    FIELD_CLEARED_BY,
    FIELD_SHRUNK,
    FIELD_SHRUNK_MESSAGE,
    FIELD_REPLAY,
    FIELD_ORIGINAL_REPLAY, /* if FIELD_REPLAY is of another case */
    FIELD_SAVED,
    FIELD_COUNT
};

struct tally;

struct record {
    enum test_status status;
    struct tally *tally;             /* NULL if it is about no one algorithm */
    const char *fields[FIELD_COUNT]; /* NULL or "" where there is nothing to say */
    int64_t shrunk_elements;
    size_t group; /* of an algorithm's failure, from 1 */
    double seconds;
};

/* Failures of one algorithm that seem to be one fault. */
struct group {
    size_t record; /* the one that stands for them */
    struct signature signature;
    int64_t count;
    int rank; /* lower is more urgent */
    bool is_investigated;
};

enum { REASONS_KEPT = 6 };

/* One algorithm's cases. */
struct tally {
    const struct algorithm *algorithm;
    size_t index; /* in the backend */
    int64_t counts[TEST_STATUS_COUNT];
    /* Cases that it did not take, whether or not another algorithm did. */
    int64_t unfitted, declined;
    int64_t runs;
    unsigned runs_made; /* a bit for each kind */
    struct {
        int64_t cases; /* that passed without some of their later runs */
        unsigned runs; /* a bit for each kind */
        char reason[160];
    } declined_later;
    struct {
        char text[160];
        int64_t count;
    } reasons[REASONS_KEPT]; /* the first few for declining */
    char idle_reason[400];   /* why it never ran, if those do not say */
    struct failures failures;
    uint64_t suggested; /* the leniencies that would clear some of them */
    char allow[600];    /* its `allow` with those, or empty */
};

/* Start from {0}. */
struct results {
    const struct backend *backend;
    struct tally *tallies; /* of the algorithms under test */
    size_t tally_count;
    int64_t counts[TEST_STATUS_COUNT]; /* of all records */
    int64_t unfitted;   /* cases that are skipped without a record: none could be made to fit */
    bool keeps_records; /* those of failures are always kept */
    struct record *records;
    size_t record_count, record_capacity;
    struct group *groups;
    size_t group_count;
    char **warnings;
    size_t warning_count;
    const char *stopped; /* why the run ended early, or NULL */
    double seconds;
};

/* Counts the record, and keeps a copy if records are kept. */
refops_status results_add(struct results *results, const struct record *record,
                          refops_error *error);
void results_free(struct results *results);

/* These are false if memory runs out. Texts are copied. */
bool results_add_group(struct results *results, const struct group *group);
bool results_sort_groups(struct results *results); /* by rank, and renumbers the records */
bool results_warn(struct results *results, const char *warning);
bool record_set(struct record *kept, enum field field, const char *text);

void tally_decline(struct tally *tally, const char *reason);

/* Cases that got a verdict. */
int64_t tally_judged(const struct tally *tally);

struct totals {
    int64_t passed, failed, skipped;
};

struct totals results_totals(const struct results *results);
int results_exit_status(const struct results *results);

static inline bool record_has(const struct record *record, enum field field)
{
    return record->fields[field] && *record->fields[field];
}

static inline const char *record_smallest_case(const struct record *record)
{
    return record->fields[record_has(record, FIELD_SHRUNK) ? FIELD_SHRUNK : FIELD_CASE];
}

/* The algorithm's name, or the backend's. */
const char *record_owner(const struct results *results, const struct record *record);

#endif
