#include "cli/cli.h"

#include "judge/report.h"
#include "judge/result_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: refops verify DIR... [got.dst=FILE ...] [ALLOWANCE=VALUE ...]\n"
    "       refops verify CASE... got.dst=FILE\n\n"
    "Judges a kernel's results: a folder's got.*.npy files, or those named (got.dst, got.index,\n"
    "got.src_grad, got.filter_grad; FILE.npy, or FILE.bin for raw bytes). Of a folder it needs\n"
    "only case.txt and the inputs. The allowances are acc, operands, ftz and transform; the\n"
    "conventions ties, nan, round, requant and math may be changed too.\n\n"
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
    const char *named[ROLE_COUNT]; /* the files of got.ROLE=FILE */
    bool any_named;
    char **pairs; /* the other KEY=VALUE words after folders */
    int pair_count;
};

/* One folder, or the case of the command line. */
struct subject {
    const char *folder;
    struct case_spec spec;
    struct case_data data;
    struct case_data original; /* holds generated inputs while `data` has other allowances */
    struct result_file files[MAX_OUTPUTS];
    struct results got;
    struct expected expected;
    struct verdict verdict;
};

static refops_status name_result(struct verify *verify, const char *word, refops_error *error)
{
    const char *equals = strchr(word, '=');
    for (enum role role = ROLE_DST; role < ROLE_COUNT; role++) {
        const size_t length = strlen(role_name(role));
        if (equals != word + 4 + length || strncasecmp(word + 4, role_name(role), length) != 0)
            continue;
        if (verify->named[role] || !equals[1])
            return bad_input(error, "got.%s needs exactly one file", role_name(role));
        verify->named[role] = equals + 1;
        verify->any_named = true;
        return REFOPS_OK;
    }
    return bad_input(error,
                     "%s: a result is named by got.dst=, got.index=, got.src_grad= or "
                     "got.filter_grad=",
                     word);
}

static refops_status take_result_names(struct verify *verify, int *count, char **words,
                                       refops_error *error)
{
    int kept = 0;
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < *count; i++)
        if (cli_is_pair(words[i]) &&
            (strncasecmp(words[i], "got.", 4) == 0 || strncasecmp(words[i], "got=", 4) == 0))
            status = name_result(verify, words[i], error);
        else
            words[kept++] = words[i];
    *count = kept;
    return status;
}

/* Keys that say what the kernel does with the folder's problem, and leave the problem alone. */
static refops_status check_override(const char *pair, refops_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(pair, "="), pair);
    enum key key = key_named(name);
    if (key == KEY_COUNT)
        return key_find(name, REFOPS_CONV, &key, error);
    if (KEYS[key].is_allowance || key == KEY_TIES || key == KEY_NAN || key == KEY_ROUND ||
        key == KEY_REQUANT || key == KEY_MATH)
        return REFOPS_OK;
    return bad_input(error,
                     "%s: a folder's case.txt settles this key. After a folder may stand acc, "
                     "operands, ftz, transform, ties, nan, round, requant and math",
                     pair);
}

/* Generated data depends on the allowances, but the kernel ran on that of the folder's own. */
static refops_status keep_generated_inputs(struct subject *subject, struct case_setup *setup,
                                           refops_tensor tensors[ROLE_COUNT], refops_error *error)
{
    struct case_data *original = &subject->original;
    refops_status status = case_plan(original, &subject->spec, setup, error);
    bool generates = false;
    for (enum role role = 0; status == REFOPS_OK && role < ROLE_DST; role++)
        generates |= case_generates(original, role);
    if (generates)
        status = case_load(original, error);
    for (enum role role = 0; status == REFOPS_OK && role < ROLE_DST; role++)
        if (case_generates(original, role)) {
            tensors[role] = view_tensor(problem_view(&original->problem, role));
            setup->tensors[role] = &tensors[role];
        }
    return status;
}

static refops_status load_results(const struct verify *verify, struct subject *subject,
                                  refops_error *error)
{
    const struct problem *problem = &subject->data.problem;
    const char *main_name = role_name(problem->op->output);
    for (enum role role = ROLE_DST; role < ROLE_COUNT; role++)
        if (verify->named[role] && !problem_writes(problem, role))
            return bad_input(error, "got.%s: this case has no such output; it writes %s",
                             role_name(role), main_name);
    if (!subject->folder && !verify->any_named)
        return bad_input(error, "name the result to judge: got.%s=FILE", main_name);

    refops_status status = REFOPS_OK;
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++) {
        const struct view *model = output_view(problem, output);
        if (!model || (verify->any_named && !verify->named[model->role]))
            continue;
        char name[32], path[CASE_PATH_SIZE];
        const char *file = verify->named[model->role];
        if (!file) {
            snprintf(name, sizeof name, "got.%s.npy", role_name(model->role));
            status = cli_folder_path(path, subject->folder, name, error);
            file = path;
            if (status == REFOPS_OK && access(path, F_OK) != 0)
                return bad_input(error,
                                 "%s is missing. Save the kernel's result there, or name its file "
                                 "with got.%s=FILE",
                                 path, role_name(model->role));
        }
        if (status == REFOPS_OK)
            status = result_file_load(&subject->files[output], problem, output, file, error);
        subject->got.outputs[output] = subject->files[output].view;
    }
    return status;
}

static refops_status load_subject(const struct verify *verify, struct subject *subject,
                                  refops_error *error)
{
    /* A sample needs no whole reference, and is held to the limit of work by itself. */
    struct case_setup setup = verify->setup;
    setup.output_copies = verify->sample ? 0 : EXPECTED_COPIES;
    if (verify->sample)
        setup.run.max_terms = INT64_MAX;

    refops_tensor generated[ROLE_COUNT];
    refops_status status = REFOPS_OK;
    if (verify->pair_count > 0)
        status = keep_generated_inputs(subject, &setup, generated, error);
    for (int i = 0; status == REFOPS_OK && i < verify->pair_count; i++)
        status = case_apply(&subject->spec, verify->pairs[i], true, error);
    if (status == REFOPS_OK)
        status = case_plan(&subject->data, &subject->spec, &setup, error);
    if (status == REFOPS_OK)
        status = load_results(verify, subject, error);
    if (status == REFOPS_OK)
        status = case_load(&subject->data, error);
    if (verify->sample)
        subject->data.problem.options.max_terms =
            verify->setup.run.max_terms ? verify->setup.run.max_terms : DEFAULT_MAX_TERMS;
    return status;
}

static void print_count_option(const char *name, int64_t count)
{
    if (count)
        printf(" %s %" PRId64, name, count);
}

static void print_replay(const struct verify *verify, const struct subject *subject)
{
    char *text = subject->folder ? NULL : case_text(&subject->spec, CASE_SHELL);
    fputs("  replay: ", stdout);
    print_shell_word(stdout, cli_program());
    fputs(verify->judging.bits ? " verify --bits" : " verify", stdout);
    print_count_option("--sample", verify->sample);
    print_count_option("--max-memory", verify->setup.run.max_bytes);
    print_count_option("--max-terms", verify->setup.run.max_terms);
    fputs(subject->folder && subject->folder[0] == '-' ? " -- " : " ", stdout);
    if (subject->folder)
        print_shell_word(stdout, subject->folder);
    else if (text)
        fputs(text, stdout);
    for (int i = 0; i < verify->pair_count; i++) {
        putchar(' ');
        print_shell_word(stdout, verify->pairs[i]);
    }
    for (enum role role = ROLE_DST; role < ROLE_COUNT; role++)
        if (verify->named[role]) {
            printf(" got.%s=", role_name(role));
            print_shell_word(stdout, verify->named[role]);
        }
    putchar('\n');
    free(text);
}

static refops_status judge_subject(struct verify *verify, struct subject *subject,
                                   refops_error *error)
{
    const struct problem *problem = &subject->data.problem;
    const struct progress *progress = &verify->meter.progress;
    if (verify->sample) {
        for (enum role role = 0; role < ROLE_DST; role++)
            if (problem_view(problem, role))
                advise_scattered_reads(problem_view(problem, role));
        for (int output = 0; output < MAX_OUTPUTS; output++)
            advise_scattered_reads(&subject->got.outputs[output]);
        return judge_sample(problem, &subject->got, verify->sample, &verify->judging, progress,
                            &subject->verdict, error);
    }
    const refops_status status = expected_compute(&subject->expected, problem, progress, error);
    if (status != REFOPS_OK)
        return status;
    return judge(problem, &subject->expected, &subject->got, &verify->judging, &subject->verdict,
                 error);
}

static void print_verdict(const struct verify *verify, const struct subject *subject)
{
    const struct problem *problem = &subject->data.problem;
    report_print(stdout, subject->folder, problem, &subject->verdict);
    if (subject->verdict.status != REFOPS_MISMATCH)
        return;
    if (!verify->sample)
        report_print_diagnosis(stdout, problem, &subject->expected, &subject->got,
                               &subject->verdict);
    if (subject->folder)
        report_print_case(stdout, problem);
    print_replay(verify, subject);
}

/* Judges `folder`, or if that is NULL the case in `words`. Returns the exit status. */
static int verify_one(struct verify *verify, const char *folder, int count, char **words)
{
    struct subject subject = {.folder = folder};
    refops_error error;
    refops_status status =
        folder ? cli_read_folder(&subject.spec, folder, &error)
               : case_parse_words(&subject.spec, count, (const char *const *)words, &error);
    if (status == REFOPS_OK)
        status = load_subject(verify, &subject, &error);
    if (status == REFOPS_OK)
        status = judge_subject(verify, &subject, &error);
    meter_erase(&verify->meter);
    if (status == REFOPS_OK)
        print_verdict(verify, &subject);
    else if (folder && !strstr(error.message, folder))
        error_prefix(&error, "%s", folder);

    expected_free(&subject.expected);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        buffer_free(&subject.files[output].buffer);
    case_release(&subject.data);
    case_release(&subject.original);
    return status == REFOPS_OK ? (int)subject.verdict.status : cli_fail(&error);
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

/* Moves the folders to the front, keeping both them and the pairs in order. */
static refops_status take_overrides(struct verify *verify, int *count, char **words,
                                    refops_error *error)
{
    int folders = 0;
    for (int i = 0; i < *count; i++) {
        char *word = words[i];
        if (!cli_is_pair(word)) {
            memmove(words + folders + 1, words + folders, (size_t)(i - folders) * sizeof *words);
            words[folders++] = word;
        } else if (check_override(word, error) != REFOPS_OK) {
            return REFOPS_BAD_INPUT;
        }
    }
    verify->pairs = words + folders;
    verify->pair_count = *count - folders;
    *count = folders;
    if (folders > 1 && verify->any_named)
        return bad_input(error, "a named result belongs to one folder, and there are %d", folders);
    return REFOPS_OK;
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
        status = take_result_names(&verify, &argc, argv, &error);
    if (status == REFOPS_OK && argc == 0)
        status = bad_input(&error, "verify needs a folder or a case; see its --help");
    if (status != REFOPS_OK)
        return cli_fail(&error);

    if (!cli_starts_with_folder(argc, argv)) {
        meter_start(&verify.meter, "verify", 1);
        return verify_one(&verify, NULL, argc, argv);
    }
    if (take_overrides(&verify, &argc, argv, &error) != REFOPS_OK)
        return cli_fail(&error);
    return verify_folders(&verify, argc, argv);
}

const struct command VERIFY_COMMAND = {"verify", "judge a kernel's saved result", HELP, run};
