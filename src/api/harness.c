#include "api/harness.h"

#include "api/host_state.h"
#include "core/error.h"
#include "io/file.h"
#include "run/process.h"
#include "run/runner.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

/* More than a tile's row overshoots by; and with a small tensor, a block is still only 64 KiB. */
enum { WIDE_GUARD_BYTES = 28 << 10, RUN_NAMES_SIZE = 256 };

/* The runner keeps more copies of an output than refops_verify does. With twice the usual limit,
 * every case that one takes fits the other. */
static const int64_t MAX_BYTES = (int64_t)16 << 30;

struct refops_harness {
    struct backend backend;
    struct runner_settings settings;
    unsigned runs; /* as in settings, where one case may replace them */
    struct watch watch;
    struct runner *runner;
    refops_harness_fn *kernel;
    void *user;
    struct host_state host; /* in which the kernel runs */
    int fault_descriptor;
    struct request request;
    struct outcome outcome;
    struct key_text excuses;
    char made[RUN_NAMES_SIZE], declined[RUN_NAMES_SIZE];
};

static int call_kernel(void *user, const refops_call *call, refops_error *error)
{
    refops_harness *harness = user;
    refops_harness_buffer buffers[ROLE_COUNT];
    size_t count = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct block block = harness->watch.buffers[role].block;
        if (block.bytes)
            buffers[count++] = (refops_harness_buffer){role_name(role), call_tensor(call, role),
                                                       block.bytes, block.size};
    }

    const struct case_data *data = runner_current_case(harness->runner);
    struct case_spec resolved = data->spec;
    case_resolved(data, false, &resolved);
    char *line = case_text(&data->spec, CASE_SHORT);
    char *resolved_line = case_text(&resolved, CASE_FULL);
    const refops_harness_call made = {
        call, RUNS[harness->outcome.run].name, line, resolved_line, buffers, count};
    host_state_restore(&harness->host);
    const int status = line && resolved_line ? harness->kernel(harness->user, &made)
                                             : (int)no_memory(error, "the case's text");
    host_state_reset(&harness->host);
    free(line);
    free(resolved_line);
    return status;
}

/* The keyword of refops.check without which the run is not made, or NULL. */
static const char *lacks(const refops_harness_params *params, const struct run *run)
{
    if (run->needs & ~params->attributes)
        return "strided=True";
    if (params->on_copies && (run->position == AT_END || run->position == AT_START))
        return "isolate=True, and arrays in the host's memory";
    /* A kernel for a list of cases need not know any key that they do not have. */
    if (!params->accepts && (run->variant == VARIANT_NEW_ACT || run->variant == VARIANT_NEW_KEY))
        return "accepts=";
    return NULL;
}

static refops_status choose_runs(refops_harness *harness, const refops_harness_params *params,
                                 refops_error *error)
{
    const refops_status status =
        params->runs ? runs_parse(params->runs, &harness->runs, error) : REFOPS_OK;
    for (int run = 0; run < RUN_COUNT && status == REFOPS_OK; run++) {
        const char *lacking = lacks(params, &RUNS[run]);
        if (lacking && harness->runs != ALL_RUNS && harness->runs >> run & 1)
            return bad_input(error, "the run %s needs %s", RUNS[run].name, lacking);
        harness->settings.left_out |= lacking ? 1U << run : 0;
    }
    return status;
}

refops_status refops_harness_open(const refops_harness_params *params, refops_harness **harness,
                                  refops_error *error)
{
    refops_harness *made = *harness = calloc(1, sizeof *made);
    if (!made)
        return no_memory(error, "the harness");
    const refops_backend described = {.size = sizeof described,
                                      .name = "kernel",
                                      .accepts = params->accepts,
                                      .allow = params->allow,
                                      .run = call_kernel,
                                      .user = made,
                                      .attributes = params->attributes,
                                      .read_slack = params->read_slack,
                                      .alignment = params->alignment};
    made->settings.limits.max_bytes = MAX_BYTES;
    made->settings.guard_bytes = params->on_copies ? WIDE_GUARD_BYTES : 0;
    made->settings.may_spoil_inputs = true;

    struct host_state host;
    host_state_reset(&host);
    fegetenv(&made->settings.float_state); /* call_kernel has work of its own before the host's */
    refops_status status = choose_runs(made, params, error);
    if (status == REFOPS_OK)
        status = backend_read(&made->backend, &described, NULL, error);
    if (status == REFOPS_OK)
        status = runner_open(&made->runner, &made->backend, &made->settings, &made->watch, error);
    host_state_restore(&host);
    if (status != REFOPS_OK) {
        refops_harness_free(made);
        *harness = NULL;
    }
    return status;
}

/* The leniencies that widen no interval, or with `word` only that one of them. */
static uint64_t sharp_leniencies(const char *word)
{
    const struct leniencies list = leniencies_list();
    uint64_t set = 0;
    for (int i = 0; i < list.count; i++)
        if (!list.all[i].widens &&
            (!word || strcmp(word, leniencies_text(leniency_bit(i), "").text) == 0))
            set |= leniency_bit(i);
    return set;
}

static const char *name_runs(char names[RUN_NAMES_SIZE], unsigned runs)
{
    names[0] = '\0';
    for (int run = 0; run < RUN_COUNT; run++)
        if (runs >> run & 1)
            text_append(names, RUN_NAMES_SIZE, "%s ", RUNS[run].name);
    return names;
}

static refops_harness_outcome publish(refops_harness *harness)
{
    const struct outcome *outcome = &harness->outcome;
    harness->excuses = leniencies_text(outcome->excuses.set & sharp_leniencies(NULL), " ");
    return (refops_harness_outcome){.kind = OUTCOME_NAMES[outcome->kind],
                                    .run = RUNS[outcome->run].name,
                                    .summary = outcome->summary,
                                    .details = outcome->details,
                                    .cause = outcome->cause,
                                    .variant = outcome->variant,
                                    .excuses = harness->excuses.text,
                                    .made = name_runs(harness->made, outcome->made),
                                    .declined = name_runs(harness->declined, outcome->declined),
                                    .is_extreme = outcome->is_extreme};
}

refops_status refops_harness_run(refops_harness *harness, const char *line, const char *judged_with,
                                 unsigned flags, refops_harness_fn *kernel, void *user,
                                 refops_harness_outcome *outcome, refops_error *error)
{
    struct request *request = &harness->request;
    if (snprintf(request->line, sizeof request->line, "%s", line) >= (int)sizeof request->line)
        return bad_input(error, "%.60s...: the case is too long", line);
    request->judged_with = judged_with ? sharp_leniencies(judged_with) : 0;
    if (judged_with && !request->judged_with)
        return bad_input(error, "%.60s is no convention", judged_with);
    request->users_case = request->explain = true;
    request->all_runs = flags & REFOPS_HARNESS_ALL_RUNS;
    harness->settings.runs = flags & REFOPS_HARNESS_FIRST_RUN ? 1U << RUN_GUARDED : harness->runs;
    harness->kernel = kernel;
    harness->user = user;

    host_state_reset(&harness->host);
    runner_run(harness->runner, request, &harness->outcome);
    *outcome = publish(harness);
    host_state_restore(&harness->host);
    return REFOPS_OK;
}

/* Runs in a signal handler, on a thread that was inside the kernel and not inside stdio. */
static bool note_fault(void *user, uintptr_t address)
{
    const refops_harness *harness = user;
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const struct place_text place = guard_place(&harness->watch.buffers[buffer], address);
        char line[sizeof place.text + 64];
        const int length =
            snprintf(line, sizeof line, "it read or wrote a protected page, %s\n", place.text);
        if (*place.text && file_write(harness->fault_descriptor, line, length))
            break;
    }
    return false;
}

void refops_harness_catch_faults(refops_harness *harness, int descriptor)
{
    harness->fault_descriptor = descriptor;
    child_catch_faults(note_fault, harness);
}

void refops_harness_free(refops_harness *harness)
{
    if (!harness)
        return;
    struct host_state host;
    host_state_reset(&host);
    if (harness->runner)
        runner_close(harness->runner, NULL);
    host_state_restore(&host);
    backend_free(&harness->backend);
    free(harness);
}
