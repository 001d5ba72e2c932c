#include "cli/submission.h"
#include "exchange/c_table.h"

#include "verify/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "Usage: refops verify DIR... [got.dst=FILE ...] [ALLOWANCE=VALUE ...]\n"
    "       refops verify CASE... got.dst=FILE\n\n"
    "Judges a kernel's results: a folder's got.* files, or those named (got.dst, got.index,\n"
    "got.src_grad, got.filter_grad; FILE.npy, FILE.npz:NAME, FILE.safetensors:NAME,\n"
    "FILE.bin for raw bytes, or FILE.hex from $writememh).\n"
    "Of a folder it needs only case.txt and the inputs. The allowances are acc, operands, ftz and\n"
    "transform; the conventions ties, nan, round, requant and math may be changed too.\n\n"
    "  --bits             demand the reference itself, and the sign of each zero\n"
    "  --sample N         judge about N elements of a huge result, from mapped "
    "files\n" RUN_OPTIONS_HELP "\nExamples:\n"
    "  refops verify first\n"
    "  refops verify first got.dst=out.bin operands=tf32\n"
    "  refops verify all/*\n"
    "  refops verify conv src=x.npy filter=w.npy bias=b.npy pad=1 got.dst=y.npy\n\n"
    "Exit status: 0 accepted, 1 wrong, 2 bad input or a missing result, 77 nothing was judged.\n";

struct verify {
    struct judge_options judging;
    int64_t sample;
    struct case_setup setup;
    struct meter meter;
    struct extras extras;
};

static refops_status load_submission(const struct verify *verify, struct submission *submission,
                                     refops_error *error)
{
    /* A sample is held to the limit of work by itself. */
    struct case_setup setup = verify->setup;
    if (verify->sample)
        setup.run.max_terms = INT64_MAX;

    refops_status status = submission_plan(submission, &verify->extras, setup, error);
    const struct problem *problem = &submission->data.problem;
    if (status == REFOPS_OK && !verify->sample)
        status = problem_check_limits(problem, verdict_bytes(problem), error);
    if (status == REFOPS_OK)
        status = submission_load_results(submission, &verify->extras, true, error);
    if (status == REFOPS_OK)
        status = case_load(&submission->data, error);
    if (status == REFOPS_OK)
        status = submission_check_inputs(submission, error);
    if (verify->sample)
        submission->data.problem.options.max_terms =
            verify->setup.run.max_terms ? verify->setup.run.max_terms : DEFAULT_MAX_TERMS;
    return status;
}

static void print_count_option(const char *name, int64_t count)
{
    if (count)
        printf(" %s %" PRId64, name, count);
}

static void print_replay(const struct verify *verify, const struct submission *submission)
{
    char *text = submission->folder ? NULL : case_text(&submission->spec, CASE_SHELL);
    fputs("  replay: ", stdout);
    print_shell_word(stdout, cli_program);
    fputs(verify->judging.bits ? " verify --bits" : " verify", stdout);
    print_count_option("--sample", verify->sample);
    print_count_option("--max-memory", verify->setup.run.max_bytes);
    print_count_option("--max-terms", verify->setup.run.max_terms);
    fputs(submission->folder && submission->folder[0] == '-' ? " -- " : " ", stdout);
    if (submission->folder)
        print_shell_word(stdout, submission->folder);
    else if (text)
        fputs(text, stdout);
    for (int i = 0; i < verify->extras.pair_count; i++) {
        putchar(' ');
        print_shell_word(stdout, verify->extras.pairs[i]);
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (verify->extras.named[role]) {
            printf(" got.%s=", role_name(role));
            print_shell_word(stdout, verify->extras.named[role]);
        }
    putchar('\n');
    free(text);
}

static refops_status judge_submission(struct verify *verify, struct submission *submission,
                                      refops_error *error)
{
    const struct problem *problem = &submission->data.problem;
    const struct progress *progress = &verify->meter.progress;
    if (verify->sample) {
        for (enum role role = 0; role < ROLE_COUNT; role++)
            if (problem_view(problem, role) && !problem_writes(problem, role))
                advise_scattered_reads(problem_view(problem, role));
        for (int output = 0; output < MAX_OUTPUTS; output++)
            advise_scattered_reads(&submission->got.outputs[output]);
        return judge_sample(problem, &submission->got, verify->sample, &verify->judging, progress,
                            &submission->verdict, error);
    }
    return judge_once(problem, &submission->got, &verify->judging, progress, &submission->expected,
                      &submission->verdict, error);
}

/* Who adds an allowance to a case line, as a report suggests, also gets other generated inputs. */
static void print_refit_note(const struct submission *submission)
{
    const struct case_data *data = &submission->data;
    const refops_options *options = &data->problem.options;
    const bool allows =
        options->acc || options->acc_bits || options->operands || options->transform;
    const bool fitted = data->recipe.kind != DATA_NORMAL && data->recipe.kind != DATA_UNIFORM &&
                        data->recipe.kind != DATA_RAMP;
    bool generates = false;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        generates |= case_generates(data, role);
    if (generates && fitted && !submission->folder &&
        (allows || submission->verdict.passing_acc || submission->verdict.passing_acc_bits))
        puts("  note: generated inputs depend on acc, operands and transform. To judge an earlier "
             "run under other ones, verify its golden folder and put them after that");
}

static void print_verdict(const struct verify *verify, const struct submission *submission)
{
    const struct problem *problem = &submission->data.problem;
    report_print(stdout, submission->folder, problem, &submission->verdict);
    for (int key = 0; key < SOURCE_KEY_COUNT; key++)
        if (submission->has_changed[key])
            printf("  warning: %s has changed since refops wrote it. If the kernel did that, this "
                   "verdict is on the wrong inputs\n",
                   submission->spec.sources[key].path);
    if (submission->verdict.status != REFOPS_MISMATCH)
        return;
    if (!verify->sample)
        report_print_diagnosis(stdout, problem, &submission->expected, &submission->got,
                               &submission->verdict);
    print_refit_note(submission);
    if (submission->folder)
        report_print_case(stdout, problem);
    print_replay(verify, submission);
}

/* Judges `folder`, or if that is NULL the case in `words`. Returns the exit status. */
static int verify_one(struct verify *verify, const char *folder, int count, char **words)
{
    struct submission submission;
    refops_error error;
    refops_status status = submission_read(&submission, folder, count, words, &error);
    if (status == REFOPS_OK)
        status = load_submission(verify, &submission, &error);
    if (status == REFOPS_OK)
        status = judge_submission(verify, &submission, &error);
    meter_erase(&verify->meter);
    if (status == REFOPS_OK)
        print_verdict(verify, &submission);
    else if (folder && !strstr(error.message, folder))
        error_prefix(&error, "%s", folder);

    submission_release(&submission);
    return status == REFOPS_OK ? (int)submission.verdict.status : cli_fail(&error);
}

static int verify_folders(struct verify *verify, int count, char **folders)
{
    int passed = 0, failed = 0, unjudged = 0, unreadable = 0;
    meter_start(&verify->meter, "verify", count);
    for (int i = 0; i < count; i++) {
        meter_set_step(&verify->meter, i);
        const int status = verify_one(verify, folders[i], 0, NULL);
        passed += status == EXIT_ACCEPTED;
        failed += status == EXIT_MISMATCH;
        unjudged += status == EXIT_NOT_JUDGED;
        unreadable += status == EXIT_BAD_INPUT;
    }
    if (count > 1)
        printf("%d passed, %d failed, %d skipped\n", passed, failed + unreadable, unjudged);
    if (unreadable || failed)
        return unreadable ? EXIT_BAD_INPUT : EXIT_MISMATCH;
    return passed ? EXIT_ACCEPTED : EXIT_NOT_JUDGED;
}

static int run(int argc, char **argv)
{
    struct verify verify = {.setup.map_files = true};
    const struct option options[] = {
        {"--bits", .flag = &verify.judging.bits},
        {"--sample", .count = &verify.sample},
        {0},
    };
    refops_error error;
    refops_status status = options_parse(&argc, argv, options, &verify.setup.run, &error);
    if (status == REFOPS_OK)
        status = extras_take_results(&verify.extras, &argc, argv, &error);
    if (status == REFOPS_OK && argc == 0)
        status = bad_input(&error, "verify needs a folder or a case; see its --help");
    if (status != REFOPS_OK)
        return cli_fail(&error);

    c_table_drop_words(&argc, argv);
    if (!cli_starts_with_folder(argc, argv)) {
        meter_start(&verify.meter, "verify", 1);
        return verify_one(&verify, NULL, argc, argv);
    }
    if (extras_take_overrides(&verify.extras, &argc, argv, &error) != REFOPS_OK)
        return cli_fail(&error);
    return verify_folders(&verify, argc, argv);
}

const struct command VERIFY_COMMAND = {"verify", "judge a kernel's saved result", HELP, run};
