#include "run/runner.h"

#include "core/error.h"
#include "core/integer.h"
#include "numeric/float_state.h"
#include "run/assess.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

/* A case's cost is its terms, plus OUTPUT_COST for each output. */
enum { OUTPUT_COST = 16, LARGE_COST = 1 << 14, HUGE_COST = 1 << 16 };

struct runner {
    const struct backend *backend;
    const struct runner_settings *settings;
    struct watch *watch;
    struct remote *remote; /* NULL if the backend is in this process */
    fenv_t float_state;    /* as the backend left it; refops itself works in the default one */
    struct arena arena;
    /* The last case is kept, since the next algorithm often gets the same. */
    struct fixture fixtures[VARIANT_COUNT];
    const struct fixture *current; /* the one that the backend is called with */
    char line[CASE_LINE_SIZE], folder[CASE_PATH_SIZE];
    struct outcome failure; /* the worst of this case's runs so far */
};

/* A fixture's call with the addresses and strides of one run. */
struct placed_call {
    refops_call call;
    refops_tensor tensors[ROLE_COUNT];
};

static void enter_backend(struct runner *runner)
{
    runner->watch->calls++;
    float_state_restore(&runner->float_state);
}

static void leave_backend(struct runner *runner)
{
    float_state_reset(&runner->float_state);
    runner->watch->calls++;
}

static void forget_case(struct runner *runner)
{
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        fixture_release(&runner->fixtures[variant]);
}

refops_status runner_open(struct runner **runner, const struct backend *backend,
                          const struct runner_settings *settings, struct watch *watch,
                          refops_error *error)
{
    struct runner *made = *runner = calloc(1, sizeof *made);
    if (!made)
        return no_memory(error, "the runner");
    made->backend = backend;
    made->settings = settings;
    made->watch = watch;
    made->float_state = settings->float_state;
    enter_backend(made);
    const refops_status status = settings->remote.command
                                     ? remote_open(&made->remote, backend, &settings->remote, error)
                                     : backend_open(backend, error);
    leave_backend(made);
    if (status != REFOPS_OK) {
        free(made);
        *runner = NULL;
    }
    return status;
}

const struct case_data *runner_current_case(const struct runner *runner)
{
    return &runner->current->data;
}

refops_status runner_close(struct runner *runner, refops_error *error)
{
    refops_status status = REFOPS_OK;
    enter_backend(runner);
    if (runner->remote)
        status = remote_close(runner->remote, error);
    else
        backend_close(runner->backend);
    leave_backend(runner);
    forget_case(runner);
    arena_free(&runner->arena);
    free(runner);
    return status;
}

/* Fails with REFOPS_UNSUPPORTED and the reason if the algorithm is not usable. */
static refops_status ask(struct runner *runner, const struct algorithm *algorithm,
                         const refops_call *call, bool dense, size_t *workspace_bytes,
                         refops_error *error)
{
    enter_backend(runner);
    const char *refusal = algorithm_refusal(algorithm, call, dense);
    if (refusal)
        error_format(error, REFOPS_UNSUPPORTED, "%s", refusal);
    else if (workspace_bytes)
        *workspace_bytes = algorithm_workspace(algorithm, call);
    leave_backend(runner);
    return refusal ? REFOPS_UNSUPPORTED : REFOPS_OK;
}

/* What the tensor holds when the kernel starts; NULL if the call has none. */
static const struct view *contents_of(const struct fixture *fixture, enum role role)
{
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *before = &fixture->before.outputs[output];
        if (view_present(before) && before->role == role)
            return before;
    }
    const struct view *input = problem_view(&fixture->data.problem, role);
    return input && input->data ? input : NULL;
}

static refops_status place_tensors(struct runner *runner, const struct algorithm *algorithm,
                                   const struct fixture *fixture, const struct run *run,
                                   struct placed_call *placed, refops_error *error)
{
    const refops_algorithm *described = &algorithm->described;
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (view_present(&fixture->before.outputs[output]))
            fill_with_junk(&fixture->before.outputs[output], run->nan_junk);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++)
        runner->watch->buffers[buffer].block.bytes = NULL;

    placed->call = fixture->resolved.call;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *contents = contents_of(fixture, role);
        if (!contents)
            continue;
        const bool is_input = !problem_writes(&fixture->data.problem, role);
        const size_t element = (size_t)contents->type->bytes;
        const struct promise promise = {
            .alignment = described->alignment > element ? described->alignment : element,
            .slack = described->read_slack,
            .guard = runner->settings->guard_bytes};
        struct guarded *guarded = &runner->watch->buffers[role];
        const bool packs = dtype_is_packed(contents->type);
        const struct view units = view_addressable(contents);
        struct run own = *run;
        own.striding = packs ? STRIDES_DENSE : run->striding;
        const refops_status status =
            guard_tensor(guarded, &runner->arena, &own, &units, is_input, promise, error);
        if (status != REFOPS_OK)
            return status;
        refops_tensor *tensor = &placed->tensors[role];
        *tensor = fixture->resolved.tensors[role];
        tensor->data = guarded_data(guarded);
        if (!packs)
            memcpy(tensor->strides, guarded->strides, sizeof tensor->strides);
        call_set_tensor(&placed->call, role, tensor);
    }
    return REFOPS_OK;
}

static refops_status place_workspace(struct runner *runner, const struct algorithm *algorithm,
                                     const struct run *run, refops_call *call, refops_error *error)
{
    size_t bytes = 0;
    refops_status status =
        ask(runner, algorithm, call, run->striding == STRIDES_DENSE, &bytes, error);
    if (status != REFOPS_OK || bytes == 0)
        return status;
    if (bytes > (uint64_t)call->options->max_bytes)
        return error_set(error, REFOPS_UNSUPPORTED, "its workspace is larger than --max-memory");
    struct guarded *guarded = &runner->watch->buffers[BUFFER_WORKSPACE];
    status = guard_workspace(guarded, &runner->arena, run, bytes,
                             workspace_alignment(&algorithm->described), error);
    if (status == REFOPS_OK) {
        call->workspace = guarded_data(guarded);
        call->workspace_bytes = bytes;
    }
    return status;
}

/* Fetches the outputs, and says whether nothing else was written. */
static bool collect(const struct runner *runner, const struct fixture *fixture,
                    refops_error *finding)
{
    const struct watch *watch = runner->watch;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct view *got = &fixture->got.outputs[output];
        if (view_present(got))
            guard_fetch(&watch->buffers[got->role], got->data);
    }
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const struct guarded *guarded = &watch->buffers[buffer];
        if (!guarded->block.bytes)
            continue;
        const enum role role = (enum role)buffer;
        const bool is_input =
            buffer != BUFFER_WORKSPACE && !problem_writes(&fixture->data.problem, role);
        if (is_input && !runner->settings->may_spoil_inputs &&
            !guard_unchanged(guarded, contents_of(fixture, role)->data, finding))
            return false;
        if (!guard_intact(guarded, finding))
            return false;
    }
    return true;
}

/* A run with another activation, key or broadcast is another case, which it is free not to take. */
static refops_status note_declined(struct outcome *outcome, const refops_error *reason)
{
    const enum variant variant = RUNS[outcome->run].variant;
    if (outcome->run != RUN_GUARDED && (variant == VARIANT_NONE || variant == VARIANT_NEW_DATA)) {
        if (!outcome->declined)
            snprintf(outcome->refusal, sizeof outcome->refusal, "%.*s",
                     (int)sizeof outcome->refusal - 1, reason->message);
        outcome->declined |= 1U << outcome->run;
    }
    return REFOPS_UNSUPPORTED;
}

/* Makes the run that the outcome names. A kernel's failure goes into the outcome; the status says
 * why there was no verdict. */
static refops_status run_once(struct runner *runner, const struct request *request,
                              struct fixture *fixture, struct outcome *outcome, refops_error *error)
{
    const struct algorithm *algorithm = &runner->backend->algorithms[request->algorithm];
    const struct run *run = &RUNS[outcome->run];
    struct placed_call placed;
    refops_status status = place_tensors(runner, algorithm, fixture, run, &placed, error);
    if (status != REFOPS_OK)
        return status;
    if (!runner->remote) /* a target provides its own */
        status = place_workspace(runner, algorithm, run, &placed.call, error);
    if (status != REFOPS_OK)
        return status == REFOPS_UNSUPPORTED ? note_declined(outcome, error) : status;

    runner->current = fixture;
    if (runner->remote) {
        status = remote_run(runner->remote, request->algorithm, &fixture->data.problem,
                            &placed.call, outcome, error);
        if (outcome_failed(outcome))
            return REFOPS_OK;
    } else {
        enter_backend(runner);
        status = algorithm_run(algorithm, &placed.call, error);
        leave_backend(runner);
    }
    if (status != REFOPS_OK && status != REFOPS_UNSUPPORTED) {
        /* It may rightly refuse a variant that has no reference, such as a sum that overflows. */
        const refops_error theirs = *error;
        status = fixture_expect(fixture, error);
        if (status == REFOPS_OK)
            outcome_set(outcome, OUTCOME_ERROR, "it returned an error: %s", theirs.message);
        return status;
    }
    refops_error finding;
    if (!collect(runner, fixture, &finding)) {
        outcome_set(outcome, OUTCOME_MEMORY, "%s", finding.message);
        return REFOPS_OK;
    }
    if (status == REFOPS_UNSUPPORTED)
        return note_declined(outcome, error);
    return assess(fixture, request, algorithm->described.attributes & REFOPS_REPRODUCIBLE, outcome,
                  error);
}

/* The larger cases take most of a built-in suite's time. Each gets the runs that its size always
 * does, and one of the others at random. */
static unsigned choose_runs(const struct runner *runner, const struct request *request)
{
    const struct problem *problem = &runner->fixtures[VARIANT_NONE].data.problem;
    const unsigned attributes =
        runner->backend->algorithms[request->algorithm].described.attributes;
    const unsigned wanted = runner->settings->runs;
    unsigned runs = 0, optional[RUN_COUNT], optional_count = 0;
    const int64_t outputs = view_count(problem_output(problem));
    const int64_t cost = saturating_add(problem_plain_steps(problem), OUTPUT_COST * outputs);
    enum case_size size = cost > HUGE_COST    ? SIZE_HUGE
                          : cost > LARGE_COST ? SIZE_LARGE
                                              : SIZE_SMALL;
    if (wanted || request->all_runs)
        size = SIZE_SMALL;
    for (int run = 0; run < RUN_COUNT; run++) {
        if (RUNS[run].needs & ~attributes || runner->settings->left_out >> run & 1)
            continue;
        if (size <= RUNS[run].up_to)
            runs |= 1U << run;
        else
            optional[optional_count++] = 1U << run;
    }
    if (optional_count)
        runs |= optional[hash_bytes(request->line, strlen(request->line)) % optional_count];
    return wanted ? runs & wanted : runs;
}

static refops_status run_variant(struct runner *runner, const struct request *request,
                                 struct fixture *fixture, struct outcome *outcome,
                                 refops_error *error)
{
    char *line = fixture->rewritten ? NULL : case_text(&fixture->data.spec, CASE_SHORT);
    snprintf(outcome->variant, sizeof outcome->variant, "%s", line ? line : "");
    free(line);
    return run_once(runner, request, fixture, outcome, error);
}

/* Each changed case directly follows the unchanged one, since a kernel may keep only its last plan.
 * A built-in case changes one key, chosen by lot. Any other changes each in turn, so that a replay
 * meets the key that failed. */
static refops_status run_new_keys(struct runner *runner, const struct request *request,
                                  struct fixture **last, struct outcome *outcome,
                                  refops_error *error)
{
    const struct accepts *accepts = runner->backend->algorithms[request->algorithm].accepts;
    const refops_options *limits = &runner->settings->limits;
    const struct fixture *base = &runner->fixtures[VARIANT_NONE];
    struct fixture *same = &runner->fixtures[VARIANT_NEW_DATA];
    struct fixture *changed = &runner->fixtures[VARIANT_NEW_KEY];
    if (!fixture_vary(same, base, VARIANT_NEW_DATA, accepts, limits))
        return REFOPS_UNSUPPORTED;
    const uint32_t lot =
        request->all_runs ? 0 : hash_bytes(request->line, strlen(request->line)) / RUN_COUNT;
    refops_status made = REFOPS_UNSUPPORTED;
    const uint32_t changes = KEY_COUNT + (uint32_t)base->data.spec.stage_count;
    for (uint32_t turn = 0; turn < changes && (request->all_runs || made != REFOPS_OK); turn++) {
        if (!fixture_change_key(changed, base, (lot + turn) % changes, accepts, limits))
            continue;
        refops_status status = run_variant(runner, request, *last = same, outcome, error);
        if (status == REFOPS_OK && !outcome_failed(outcome))
            status = run_variant(runner, request, *last = changed, outcome, error);
        if (outcome_failed(outcome) || status == REFOPS_NO_MEMORY)
            return status;
        made = status == REFOPS_OK ? status : made;
    }
    return made;
}

/* Makes the run that the outcome names, and says which fixture it used last. REFOPS_UNSUPPORTED if
 * the case has no variant of the kind that the run needs. */
static refops_status make_run(struct runner *runner, const struct request *request,
                              struct fixture **last, struct outcome *outcome, refops_error *error)
{
    const struct accepts *accepts = runner->backend->algorithms[request->algorithm].accepts;
    const enum variant variant = RUNS[outcome->run].variant;
    *last = &runner->fixtures[variant];
    outcome->variant[0] = '\0';
    if (variant == VARIANT_NONE)
        return run_once(runner, request, *last, outcome, error);
    if (variant == VARIANT_NEW_KEY)
        return run_new_keys(runner, request, last, outcome, error);
    if (!fixture_vary(*last, &runner->fixtures[VARIANT_NONE], variant, accepts,
                      &runner->settings->limits))
        return REFOPS_UNSUPPORTED;
    return run_variant(runner, request, *last, outcome, error);
}

/* A key may excuse a real fault on odd data, so such a case gets ordinary data whatever its size.
 */
static unsigned second_opinion(const struct runner *runner)
{
    const unsigned wanted = runner->settings->runs ? runner->settings->runs : ALL_RUNS;
    return 1U << RUN_NEW_DATA & wanted & ~runner->settings->left_out;
}

static refops_status run_all(struct runner *runner, const struct request *request,
                             struct outcome *outcome, refops_error *error)
{
    unsigned runs = choose_runs(runner, request);
    runner->fixtures[VARIANT_NONE].has_accepted = false;
    outcome_clear(&runner->failure);
    for (enum run_kind run = 0; run < RUN_COUNT; run++) {
        outcome->run = run;
        /* What another case does must not be mixed into this one's failure. */
        if (!(runs >> run & 1) || (run == RUN_NEW_KEY && outcome_failed(&runner->failure)))
            continue;
        struct fixture *fixture;
        const refops_status status = make_run(runner, request, &fixture, outcome, error);
        if (outcome_failed(outcome)) {
            const bool has_result = outcome->kind < OUTCOME_ERROR &&
                                    !(runner->remote && outcome->kind == OUTCOME_MEMORY);
            if (outcome_keep_worse(&runner->failure, outcome) && *request->save)
                save_failure(fixture, has_result ? &fixture->got : NULL, request->save,
                             &runner->failure);
            if (!outcome_is_mild(outcome))
                break;
            runs |= second_opinion(runner);
            const unsigned made = outcome->made;
            outcome_clear(outcome);
            outcome->made = made;
            continue;
        }
        if (status == REFOPS_OK)
            outcome->made |= 1U << run;
        else if (run == RUN_GUARDED || status == REFOPS_NO_MEMORY)
            return status;
    }
    outcome->variant[0] = '\0';
    if (outcome_failed(&runner->failure))
        outcome_copy(outcome, &runner->failure);
    return REFOPS_OK;
}

/* Fails with REFOPS_UNSUPPORTED, before any data is made, if the algorithm does not take it. */
static refops_status prepare(struct runner *runner, const struct request *request,
                             struct outcome *outcome, refops_error *error)
{
    const struct algorithm *algorithm = &runner->backend->algorithms[request->algorithm];
    struct fixture *fixture = &runner->fixtures[VARIANT_NONE];
    refops_status status = REFOPS_OK;
    if (!fixture->planned || strcmp(runner->line, request->line) != 0 ||
        strcmp(runner->folder, request->folder) != 0) {
        forget_case(runner);
        snprintf(runner->line, sizeof runner->line, "%s", request->line);
        snprintf(runner->folder, sizeof runner->folder, "%s", request->folder);
        struct case_spec spec;
        status = case_parse(&spec, request->line, *request->folder ? request->folder : NULL, error);
        if (status == REFOPS_OK)
            status = fixture_plan(fixture, &spec, &runner->settings->limits, error);
    }
    if (status != REFOPS_OK)
        return status;
    if (!accepts_match(algorithm->accepts, &fixture->data.problem, error))
        return REFOPS_UNSUPPORTED;
    const refops_call *call = &fixture->resolved.call;
    status = runner->remote ? remote_ask(runner->remote, request->algorithm, &fixture->data.problem,
                                         call, outcome, error)
                            : ask(runner, algorithm, call, true, NULL, error);
    if (status == REFOPS_BACKEND_ERROR)
        outcome_set(outcome, OUTCOME_ERROR, "it returned an error: %s", error->message);
    if (outcome_failed(outcome))
        return REFOPS_OK;
    if (status == REFOPS_OK)
        status = fixture_load(fixture, error);
    if (status == REFOPS_OK)
        status = fixture_expect(fixture, error);
    return status;
}

void runner_run(struct runner *runner, const struct request *request, struct outcome *outcome)
{
    outcome_clear(outcome);
    refops_error error;
    refops_status status = prepare(runner, request, outcome, &error);
    if (status == REFOPS_OK && !outcome_failed(outcome))
        status = run_all(runner, request, outcome, &error);
    if (status == REFOPS_OK)
        return;
    if (status != REFOPS_UNSUPPORTED)
        forget_case(runner);
    const bool skipped =
        status == REFOPS_UNSUPPORTED ||
        (!request->users_case && status != REFOPS_NO_MEMORY && status != REFOPS_INTERNAL_ERROR);
    outcome_set(outcome, skipped ? OUTCOME_SKIPPED : OUTCOME_INVALID, "%s", error.message);
}
