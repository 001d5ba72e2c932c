#include "check/options.h"

#include "core/error.h"
#include "exchange/c_table.h"
#include "suite/suite.h"
#include "support/options.h"
#include "verify/report.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT = 60, MOST_JOBS = 256, DEFAULT_INVESTIGATIONS = 5 };

static const char BACKEND_HELP[] =
    "  --backend NAME     a built-in one, or a plug-in's path\n"
    "  --exec COMMAND     instead, a shell command that serves one on its standard input and\n"
    "                     output: a board's link, a simulator, or a program in any language\n";

static const char OPTIONS_HELP[] =
    "  --algo A,B         only these algorithms (default: all)\n"
    "  --list             describe the algorithms, and run nothing\n"
    "  --suite NAME|FILE  smoke, default, models, random or a file (default: default)\n"
    "  --seed N           of the random suite (default 1)\n"
    "  --count N          how many random cases (default 1000)\n"
    "  --time SECONDS     run random cases for that long; 90s, 10m and 2h work too\n"
    "  --shard I/N        every Nth case, from the Ith\n"
    "  --jobs N           run N cases at a time, each in a process with the backend open\n"
    "  --runs A,B         which runs to make of each case, or all; guarded is always made\n"
    "  --timeout SECONDS  a call that takes longer has hung (default 60)\n"
    "  --no-fork          run the kernel in this process: for debuggers and leak checkers\n"
    "\nFailures:\n"
    "  --fail-fast        stop at the first\n"
    "  --max-failures N   stop after that many\n"
    "  --shrink N         shrink and save one failure of N groups per algorithm (default 5)\n"
    "  --save DIR         where their golden folders go (default refops-failures)\n"
    "  --no-save          save none\n"
    "  --expect FILE      failures that are expected\n"
    "  --strict           an expected failure that passes fails the run\n"
    "  --min-cases N      fail if an algorithm was judged on fewer cases\n"
    "\nReports (a FILE of - takes the place of the text):\n"
    "  --tap FILE, --junit FILE, --json FILE\n"
    "  --coverage         show which paths and sizes each algorithm met, and which not\n"
    "  --verbose          print every case\n"
    "  --quiet            print no text report\n"
    "  --replay-as TEXT   start replay lines with this command\n"
    "\nThe reference:\n" RUN_OPTIONS_HELP;

void check_options_help(FILE *out, const struct check_options *options)
{
    const char *program = options->program;
    const char *command = options->is_linked ? "" : " check --backend ./mine.so";
    fprintf(out,
            "Usage: %s%s [OPTION...] [CASE...]\n\n"
            "Runs every algorithm of a backend on each case, and judges what it does. A CASE may\n"
            "hold sweeps, or be a golden folder.\n\nWhat to run:\n%s%s\nRuns:\n",
            program, options->is_linked ? "" : " check --backend NAME|PLUGIN",
            options->is_linked ? "" : BACKEND_HELP, OPTIONS_HELP);
    for (int run = 0; run < RUN_COUNT; run++)
        fprintf(out, "  %-18s %s\n", RUNS[run].name, RUNS[run].summary);
    fprintf(out,
            "\nExamples:\n"
            "  %s%s\n"
            "  %s%s --time 10m --seed 7 --junit report.xml\n"
            "  %s%s conv src=1x8x9x9 filter=4x8x3x3 'pad={0,1}'\n\n"
            "Exit status: 0 all passed, 1 a failure, 2 bad input or usage, 77 nothing could be "
            "judged.\n",
            program, command, program, command, program, command);
}

/* These two leave the value as it is if the text is NULL. */

static refops_status parse_whole(const char *name, const char *text, int64_t *value,
                                 refops_error *error)
{
    if (!text)
        return REFOPS_OK;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return bad_input(error, "%s: '%s' is no whole number from 0 to 2^63 - 1", name, text);
    return REFOPS_OK;
}

static refops_status parse_seconds(const char *name, const char *text, double *seconds,
                                   refops_error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}, {NULL, 0}};
    if (!text)
        return REFOPS_OK;
    char *unit;
    const double number = strtod(text, &unit);
    int i = 0;
    while (UNITS[i].name && strcmp(UNITS[i].name, unit) != 0)
        i++;
    *seconds = number * UNITS[i].seconds;
    if (!(*seconds > 0 && *seconds <= 1e9))
        return bad_input(error, "%s: '%s' is no time above 0, such as 30, 0.5, 10m or 2h", name,
                         text);
    return REFOPS_OK;
}

/* The options that are not stored as they are given. */
struct raw_options {
    const char *seed, *time, *shrink;
    bool fail_fast, no_save;
};

static refops_status choose_suite(struct check_options *options, const struct raw_options *raw,
                                  refops_error *error)
{
    int64_t seed = 1;
    refops_status status = parse_whole("--seed", raw->seed, &seed, error);
    if (status == REFOPS_OK)
        status = parse_seconds("--time", raw->time, &options->seconds, error);
    if (status != REFOPS_OK)
        return status;
    options->seed = (uint64_t)seed;
    const bool wants_random = raw->seed || raw->time || options->count;
    if (options->suites.count == 0 && options->word_count == 0)
        options->suites = (struct option_list){1, {wants_random ? "random" : "default"}};
    if (wants_random && !option_list_has(&options->suites, "random"))
        return bad_input(error, "--seed, --count and --time go with --suite random; a case of "
                                "your own takes seed=N");
    if (!options->count && !raw->time)
        options->count = SUITE_RANDOM_COUNT;
    return REFOPS_OK;
}

static refops_status interpret(struct check_options *options, const struct raw_options *raw,
                               refops_error *error)
{
    if (options->is_linked && (options->backend || options->exec))
        return bad_input(error, "%s: this program checks only the backend that is linked into it",
                         options->backend ? "--backend" : "--exec");
    if (!options->is_linked && !options->backend && !options->exec)
        return bad_input(error, "check needs --backend, with a plug-in's path or a name from "
                                "`refops list backends`; or --exec, with a command");
    if (options->backend && options->exec)
        return bad_input(error, "check takes --backend or --exec, but not both");
    if (options->jobs > MOST_JOBS)
        return bad_input(error, "--jobs: at most %d", MOST_JOBS);
    if (options->jobs > 1 && options->worker.no_fork)
        return bad_input(error, "--jobs needs worker processes, and --no-fork has none");
    if (raw->fail_fast)
        options->max_failures = 1;
    if (raw->no_save)
        options->save = NULL;
    if (options->save && strlen(options->save) > CASE_PATH_SIZE - 256)
        return bad_input(error, "--save: the path is longer than %d bytes", CASE_PATH_SIZE - 256);

    refops_status status = choose_suite(options, raw, error);
    if (status == REFOPS_OK)
        status = parse_whole("--shrink", raw->shrink, &options->investigations, error);
    if (status == REFOPS_OK)
        status = parse_seconds("--timeout", options->timeout, &options->worker.timeout, error);
    for (int i = 0; i < options->runs.count && status == REFOPS_OK; i++) {
        unsigned runs = 0;
        status = runs_parse(options->runs.values[i], &runs, error);
        options->worker.runner.runs |= runs;
    }
    return status;
}

refops_status check_options_parse(struct check_options *options, const char *program,
                                  bool is_linked, int argc, char **argv, refops_error *error)
{
    *options =
        (struct check_options){.program = program,
                               .is_linked = is_linked,
                               .word_count = argv && argc > 0 ? argc : 0,
                               .worker = {.timeout = DEFAULT_TIMEOUT, .no_fork = !REFOPS_FORK},
                               .jobs = 1,
                               .investigations = DEFAULT_INVESTIGATIONS,
                               .save = "refops-failures"};
    options->words = calloc((size_t)options->word_count + 1, sizeof *options->words);
    if (!options->words)
        return no_memory(error, "the command line");
    for (int i = 0; argv && i < options->word_count; i++)
        options->words[i] = argv[i];

    struct raw_options raw = {0};
    const struct option table[] = {
        {"--help", "-h", .flag = &options->help},
        {"--list", .flag = &options->list},
        {"--backend", .text = &options->backend, .once = true},
        {"--exec", .text = &options->exec, .once = true},
        {"--algo", .list = &options->algorithms},
        {"--suite", .list = &options->suites},
        {"--seed", .text = &raw.seed},
        {"--count", .count = &options->count},
        {"--time", .text = &raw.time},
        {"--shard", .text = &options->shard, .once = true},
        {"--jobs", "-j", .count = &options->jobs},
        {"--coverage", .flag = &options->coverage},
        {"--runs", .list = &options->runs},
        {"--timeout", .text = &options->timeout},
        {"--no-fork", .flag = &options->worker.no_fork},
        {"--fail-fast", .flag = &raw.fail_fast},
        {"--max-failures", .count = &options->max_failures},
        {"--shrink", .text = &raw.shrink},
        {"--save", .text = &options->save},
        {"--no-save", .flag = &raw.no_save},
        {"--expect", .list = &options->expect},
        {"--strict", .flag = &options->strict},
        {"--min-cases", .count = &options->min_cases},
        {"--tap", .list = &options->reports[REPORT_TAP]},
        {"--junit", .list = &options->reports[REPORT_JUNIT]},
        {"--json", .list = &options->reports[REPORT_JSON]},
        {"--verbose", "-v", .flag = &options->verbose},
        {"--quiet", "-q", .flag = &options->quiet},
        {"--replay-as", .text = &options->replay_as},
        {0},
    };
    const refops_status status = options_parse(&options->word_count, options->words, table,
                                               &options->worker.runner.limits, error);
    if (status == REFOPS_OK)
        c_table_drop_words(&options->word_count, options->words);
    return status != REFOPS_OK || options->help ? status : interpret(options, &raw, error);
}

void check_options_free(struct check_options *options)
{
    free(options->words);
    options->words = NULL;
}

static void print_option(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, " %s ", name);
    print_shell_word(out, value);
}

static void print_limits(FILE *out, const refops_options *limits)
{
    if (limits->threads)
        fprintf(out, " --threads %d", limits->threads);
    if (limits->plain)
        fputs(" --plain", out);
    if (limits->max_bytes)
        fprintf(out, " --max-memory %" PRId64, limits->max_bytes);
    if (limits->max_terms)
        fprintf(out, " --max-terms %" PRId64, limits->max_terms);
}

/* A short line leaves out defaults, and a replay would fill those keys from `allow`. */
static void print_overridden(FILE *out, const struct algorithm *algorithm,
                             const struct case_spec *spec, const char *short_line)
{
    struct case_spec allowed = *spec;
    if (case_apply(&allowed, accepts_allow(algorithm->accepts), true, NULL) != REFOPS_OK)
        return;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        const struct case_value own = case_get(spec, KEYS[key].name);
        char start[32];
        snprintf(start, sizeof start, " %s=", KEYS[key].name);
        if (*own.text && strcmp(own.text, case_get(&allowed, KEYS[key].name).text) != 0 &&
            !strstr(short_line, start))
            fprintf(out, "%s%s", start, own.text);
    }
}

char *check_options_replay(const struct check_options *options, const struct backend *backend,
                           const struct algorithm *algorithm, const struct case_spec *spec)
{
    char *line = case_text(spec, CASE_SHELL), *command = NULL;
    size_t length;
    FILE *out = line ? open_memstream(&command, &length) : NULL;
    if (!out) {
        free(line);
        return NULL;
    }
    if (options->replay_as) {
        fputs(options->replay_as, out);
    } else {
        print_shell_word(out, options->program);
        print_option(out, "check --backend", options->backend);
        print_option(out, "check --exec", options->exec);
    }
    print_option(out, "--algo", backend->count > 1 ? algorithm->described.name : NULL);
    for (int i = 0; i < options->runs.count; i++)
        print_option(out, "--runs", options->runs.values[i]);
    print_option(out, "--timeout", options->timeout);
    print_limits(out, &options->worker.runner.limits);
    fprintf(out, " %s", line);
    print_overridden(out, algorithm, spec, line);
    free(line);
    if (fclose(out) == 0)
        return command;
    free(command);
    return NULL;
}
