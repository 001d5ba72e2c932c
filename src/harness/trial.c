#include "harness/trial.h"

#include "core/error.h"
#include "harness/assess.h"
#include "harness/hash.h"
#include "numeric/float_state.h"

#include <stdlib.h>
#include <string.h>

/* The cost of a case is its terms, and so many more for each output. Above LARGE_COST it is large.
 */
enum { OUTPUT_COST = 16, LARGE_COST = 1 << 15 };

struct trials {
    const struct backend *backend;
    const struct trial_settings *settings;
    struct watch *watch;
    fenv_t float_state; /* as the backend left it; refops itself works in the default one */
    struct arena arena;
    /* The last case is kept, since the next algorithm often gets the same. */
    struct subject subjects[VARIANT_COUNT];
    char line[CASE_LINE_SIZE], folder[CASE_PATH_SIZE];
};

/* A subject's call with the addresses and strides of one run. */
struct placed_call {
    refops_call call;
    refops_tensor tensors[ROLE_COUNT];
};

static void enter_backend(struct trials *trials)
{
    trials->watch->calls++;
    float_state_restore(&trials->float_state);
}

static void leave_backend(struct trials *trials)
{
    float_state_reset(&trials->float_state);
    trials->watch->calls++;
}

static void forget_case(struct trials *trials)
{
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        subject_release(&trials->subjects[variant]);
}

refops_status trials_open(struct trials **trials, const struct backend *backend,
                          const struct trial_settings *settings, struct watch *watch,
                          refops_error *error)
{
    struct trials *made = *trials = calloc(1, sizeof *made);
    if (!made)
        return no_memory(error, "the trials");
    made->backend = backend;
    made->settings = settings;
    made->watch = watch;
    made->float_state = settings->float_state;
    enter_backend(made);
    const refops_status status = backend_open(backend, error);
    leave_backend(made);
    if (status != REFOPS_OK) {
        free(made);
        *trials = NULL;
    }
    return status;
}

void trials_close(struct trials *trials)
{
    enter_backend(trials);
    backend_close(trials->backend);
    leave_backend(trials);
    forget_case(trials);
    arena_free(&trials->arena);
    free(trials);
}

/* Fails with REFOPS_UNSUPPORTED and the reason if the algorithm is not usable. */
static refops_status ask(struct trials *trials, const struct algorithm *algorithm,
                         const refops_call *call, bool dense, size_t *workspace_bytes,
                         refops_error *error)
{
    enter_backend(trials);
    const char *refusal = algorithm_refusal(algorithm, call, dense);
    if (refusal)
        error_format(error, REFOPS_UNSUPPORTED, "%s", refusal);
    else if (workspace_bytes)
        *workspace_bytes = algorithm_workspace(algorithm, call);
    leave_backend(trials);
    return refusal ? REFOPS_UNSUPPORTED : REFOPS_OK;
}

/* What the tensor holds when the kernel starts; NULL if the call has none. */
static const struct view *contents_of(const struct subject *subject, enum role role)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *before = &subject->before.outputs[output];
        if (view_present(before) && before->role == role)
            return before;
    }
    const struct view *input = problem_view(&subject->data.problem, role);
    return input && input->data ? input : NULL;
}

static refops_status place_tensors(struct trials *trials, const struct algorithm *algorithm,
                                   const struct subject *subject, const struct run *run,
                                   struct placed_call *placed, refops_error *error)
{
    const refops_algorithm *described = &algorithm->described;
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (view_present(&subject->before.outputs[output]))
            fill_with_junk(&subject->before.outputs[output], run->nan_junk);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        trials->watch->buffers[buffer].block.bytes = NULL;

    placed->call = subject->resolved.call;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *contents = contents_of(subject, role);
        if (!contents)
            continue;
        const bool is_input = !problem_writes(&subject->data.problem, role);
        const size_t element = (size_t)contents->type->bytes;
        const struct promise promise = {
            .alignment = described->alignment > element ? described->alignment : element,
            .slack = described->read_slack};
        struct guarded *guarded = &trials->watch->buffers[role];
        const refops_status status =
            guard_tensor(guarded, &trials->arena, run, contents, is_input, promise, error);
        if (status != REFOPS_OK)
            return status;
        refops_tensor *tensor = &placed->tensors[role];
        *tensor = subject->resolved.tensors[role];
        tensor->data = guarded_data(guarded);
        memcpy(tensor->strides, guarded->strides, sizeof tensor->strides);
        call_set_tensor(&placed->call, role, tensor);
    }
    return REFOPS_OK;
}

static refops_status place_workspace(struct trials *trials, const struct algorithm *algorithm,
                                     const struct run *run, refops_call *call, refops_error *error)
{
    size_t bytes = 0;
    refops_status status =
        ask(trials, algorithm, call, run->striding == STRIDES_DENSE, &bytes, error);
    if (status != REFOPS_OK || bytes == 0)
        return status;
    if (bytes > (uint64_t)call->options->max_bytes)
        return error_set(error, REFOPS_UNSUPPORTED, "its workspace is larger than --max-memory");
    struct guarded *guarded = &trials->watch->buffers[BUFFER_WORKSPACE];
    status = guard_workspace(guarded, &trials->arena, run, bytes,
                             workspace_alignment(&algorithm->described), error);
    if (status == REFOPS_OK) {
        call->workspace = guarded_data(guarded);
        call->workspace_bytes = bytes;
    }
    return status;
}

/* Fetches the outputs, and says whether nothing else was written. */
static bool collect(const struct watch *watch, const struct subject *subject, refops_error *finding)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *got = &subject->got.outputs[output];
        if (view_present(got))
            guard_fetch(&watch->buffers[got->role], got->data);
    }
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const struct guarded *guarded = &watch->buffers[buffer];
        if (!guarded->block.bytes)
            continue;
        const enum role role = (enum role)buffer;
        const bool is_input =
            buffer != BUFFER_WORKSPACE && !problem_writes(&subject->data.problem, role);
        if (is_input && !guard_unchanged(guarded, contents_of(subject, role)->data, finding))
            return false;
        if (!guard_intact(guarded, finding))
            return false;
    }
    return true;
}

/* Makes the run that the outcome names. A kernel's failure goes into the outcome; the status says
 * why there was no verdict. */
static refops_status run_once(struct trials *trials, const struct request *request,
                              struct subject *subject, struct outcome *outcome, refops_error *error)
{
    const struct algorithm *algorithm = &trials->backend->algorithms[request->algorithm];
    const struct run *run = &RUNS[outcome->run];
    struct placed_call placed;
    refops_status status = place_tensors(trials, algorithm, subject, run, &placed, error);
    if (status == REFOPS_OK)
        status = place_workspace(trials, algorithm, run, &placed.call, error);
    if (status != REFOPS_OK)
        return status;

    enter_backend(trials);
    status = algorithm_run(algorithm, &placed.call, error);
    leave_backend(trials);
    if (status == REFOPS_UNSUPPORTED)
        return status;
    if (status != REFOPS_OK) {
        /* It may rightly refuse a variant that has no reference, such as a sum that overflows. */
        const refops_error theirs = *error;
        status = subject_expect(subject, error);
        if (status == REFOPS_OK)
            outcome_set(outcome, OUTCOME_ERROR, "it returned an error: %s", theirs.message);
        return status;
    }
    if (!collect(trials->watch, subject, error)) {
        outcome_set(outcome, OUTCOME_MEMORY, "%s", error->message);
        return REFOPS_OK;
    }
    return assess(subject, request, algorithm->described.attributes & REFOPS_REPRODUCIBLE, outcome,
                  error);
}

/* A few large cases take most of a built-in suite's time. Each gets the runs that every case does,
 * and one of the others by lot. */
static unsigned choose_runs(const struct trials *trials, const struct request *request)
{
    const struct problem *problem = &trials->subjects[VARIANT_NONE].data.problem;
    const unsigned attributes =
        trials->backend->algorithms[request->algorithm].described.attributes;
    const unsigned wanted = trials->settings->runs;
    unsigned runs = 0, optional[RUN_COUNT], optional_count = 0;
    const int64_t outputs = view_count(problem_output(problem));
    const bool takes_all =
        wanted || request->all_runs || problem_terms(problem) <= LARGE_COST - OUTPUT_COST * outputs;
    for (int run = 0; run < RUN_COUNT; run++) {
        if (RUNS[run].needs & ~attributes)
            continue;
        if (takes_all || RUNS[run].when_large)
            runs |= 1U << run;
        else
            optional[optional_count++] = 1U << run;
    }
    if (optional_count)
        runs |= optional[hash_bytes(request->line, strlen(request->line)) % optional_count];
    return wanted ? runs & wanted : runs;
}

/* NULL if the case has no variant of the kind that the run needs. */
static struct subject *subject_for(struct trials *trials, const struct algorithm *algorithm,
                                   struct outcome *outcome)
{
    const struct run *run = &RUNS[outcome->run];
    const struct subject *base = &trials->subjects[VARIANT_NONE];
    struct subject *subject = &trials->subjects[run->variant];
    outcome->variant[0] = '\0';
    if (run->variant == VARIANT_NONE)
        return subject;
    if (!subject_vary(subject, base, run->variant, algorithm->accepts, &trials->settings->limits))
        return NULL;
    char *line = subject->rewritten ? NULL : case_text(&subject->data.spec, CASE_SHORT);
    if (line)
        snprintf(outcome->variant, sizeof outcome->variant, "%s", line);
    free(line);
    return subject;
}

static refops_status run_all(struct trials *trials, const struct request *request,
                             struct outcome *outcome, refops_error *error)
{
    const struct algorithm *algorithm = &trials->backend->algorithms[request->algorithm];
    const unsigned runs = choose_runs(trials, request);
    trials->subjects[VARIANT_NONE].has_accepted = false;
    for (enum run_kind run = 0; run < RUN_COUNT; run++) {
        outcome->run = run;
        struct subject *subject = runs >> run & 1 ? subject_for(trials, algorithm, outcome) : NULL;
        if (!subject)
            continue;
        const refops_status status = run_once(trials, request, subject, outcome, error);
        if (outcome_failed(outcome)) {
            if (*request->save)
                save_failure(subject, outcome->kind == OUTCOME_ERROR ? NULL : &subject->got,
                             request->save, outcome);
            return REFOPS_OK;
        }
        if (status == REFOPS_OK)
            outcome->made |= 1U << run;
        else if (run == RUN_GUARDED || status == REFOPS_NO_MEMORY)
            return status;
    }
    outcome->variant[0] = '\0';
    return REFOPS_OK;
}

/* Fails with REFOPS_UNSUPPORTED, before any data is made, if the algorithm does not take it. */
static refops_status prepare(struct trials *trials, const struct request *request,
                             refops_error *error)
{
    const struct algorithm *algorithm = &trials->backend->algorithms[request->algorithm];
    struct subject *subject = &trials->subjects[VARIANT_NONE];
    refops_status status = REFOPS_OK;
    if (!subject->planned || strcmp(trials->line, request->line) != 0 ||
        strcmp(trials->folder, request->folder) != 0) {
        forget_case(trials);
        snprintf(trials->line, sizeof trials->line, "%s", request->line);
        snprintf(trials->folder, sizeof trials->folder, "%s", request->folder);
        struct case_spec spec;
        status = case_parse(&spec, request->line, *request->folder ? request->folder : NULL, error);
        if (status == REFOPS_OK)
            status = subject_plan(subject, &spec, &trials->settings->limits, error);
    }
    if (status != REFOPS_OK)
        return status;
    if (!accepts_match(algorithm->accepts, &subject->data.problem, error))
        return REFOPS_UNSUPPORTED;
    status = ask(trials, algorithm, &subject->resolved.call, true, NULL, error);
    if (status == REFOPS_OK)
        status = subject_load(subject, error);
    if (status == REFOPS_OK)
        status = subject_expect(subject, error);
    return status;
}

void trials_try(struct trials *trials, const struct request *request, struct outcome *outcome)
{
    outcome_clear(outcome);
    refops_error error;
    refops_status status = prepare(trials, request, &error);
    if (status == REFOPS_OK)
        status = run_all(trials, request, outcome, &error);
    if (status == REFOPS_OK)
        return;
    if (status != REFOPS_UNSUPPORTED)
        forget_case(trials);
    const bool skipped =
        status == REFOPS_UNSUPPORTED || (!request->users_case && status != REFOPS_NO_MEMORY);
    outcome_set(outcome, skipped ? OUTCOME_SKIPPED : OUTCOME_INVALID, "%s", error.message);
}
