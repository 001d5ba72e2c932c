#include "cli/submission.h"

#include "explain/narrator.h"
#include "explain/page.h"
#include "explain/slice.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char HELP[] =
    "Usage: refops explain --at COORDINATES DIR [got.dst=FILE] [ALLOWANCE=VALUE ...]\n"
    "       refops explain --at COORDINATES CASE... [got.dst=FILE]\n"
    "       refops explain --html FILE DIR_OR_CASE...\n\n"
    "Shows how one output element comes about: its window, every term, the rounding, each fused\n"
    "stage and the interval. If there is a result, it shows where that lies.\n\n"
    "  --at N,C,H,W       logical coordinates, as verify prints them (default: the worst result)\n"
    "  --all              long sums in full\n"
    "  --html FILE        write a page on which to explore every element of a small "
    "case\n" RUN_OPTIONS_HELP "\nExamples:\n"
    "  refops explain --at 0,0,0,1 conv src=1x1x4x4 filter=1x1x3x3 pad=1 data=ramp\n"
    "  refops explain first\n"
    "  refops explain --html pool.html pool src=1x2x6x6 window=3 stride=2 pad=1\n\n"
    "Exit status: 0 explained, whether or not the result is right; 2 bad input.\n";

struct explain {
    const char *coordinates, *html;
    bool all;
    struct case_setup setup;
    struct extras extras;
    struct submission submission;
    int64_t at[REFOPS_MAX_RANK];
    bool is_judged;
};

static bool has_result(const struct submission *submission)
{
    return view_present(&submission->got.outputs[OUTPUT_MAIN]) ||
           view_present(&submission->got.outputs[OUTPUT_INDEX]);
}

/* Everything that can be refused before the inputs are read or generated. */
static refops_status plan(struct explain *explain, refops_error *error)
{
    /* One element needs no whole reference, and is held to the limit of work by itself. */
    struct submission *submission = &explain->submission;
    const struct problem *problem = &submission->data.problem;
    const int64_t max_terms =
        explain->setup.run.max_terms ? explain->setup.run.max_terms : DEFAULT_MAX_TERMS;
    struct case_setup setup = explain->setup;
    if (explain->coordinates || explain->html)
        setup.run.max_terms = INT64_MAX;
    else
        setup.output_copies = EXPECTED_COPIES;

    refops_status status = submission_plan(submission, &explain->extras, setup, error);
    if (status == REFOPS_OK && explain->html)
        status = page_check_size(problem, error);
    if (status == REFOPS_OK && explain->coordinates)
        status =
            coordinates_parse(explain->coordinates, problem_output(problem), explain->at, error);
    if (status == REFOPS_OK && story_taps(problem) > max_terms)
        return bad_input(error,
                         "one element sums %" PRId64 " terms, past the limit of %" PRId64
                         "; raise it with --max-terms",
                         story_taps(problem), max_terms);
    return status == REFOPS_OK ? submission_load_results(submission, &explain->extras, false, error)
                               : status;
}

static refops_status ask_for_element(const struct problem *problem, const char *why,
                                     refops_error *error)
{
    const struct view *output = problem_output(problem);
    const int64_t first[REFOPS_MAX_RANK] = {0};
    return bad_input(
        error, "%sname an element of %s (%s), as in --at %s, or write a page with --html FILE", why,
        role_name(output->role), sizes_text(output).text, problem_coordinates(problem, first).text);
}

/* False if nothing is wrong. */
static bool find_worst(const struct verdict *verdict, int64_t *at)
{
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (verdict->outputs[output].worst_count > 0) {
            memcpy(at, verdict->outputs[output].worst[0].at, REFOPS_MAX_RANK * sizeof *at);
            return true;
        }
    if (verdict->choices.unexplained)
        memcpy(at, verdict->choices.at, sizeof verdict->choices.at);
    return verdict->choices.unexplained;
}

/* Loads the inputs. A page, and the search for the worst element, need the whole reference. */
static refops_status load(struct explain *explain, refops_error *error)
{
    struct submission *submission = &explain->submission;
    const struct problem *problem = &submission->data.problem;
    const bool must_find =
        !explain->coordinates && !explain->html && view_count(problem_output(problem)) > 1;
    if (must_find && !has_result(submission))
        return ask_for_element(problem, "", error);

    refops_status status = case_load(&submission->data, error);
    if (status != REFOPS_OK || (!must_find && !explain->html))
        return status;
    struct meter meter;
    meter_start(&meter, "explain", 1);
    status = expected_compute(&submission->expected, problem, &meter.progress, error);
    meter_erase(&meter);
    if (status != REFOPS_OK || !has_result(submission))
        return status;

    status = judge(problem, &submission->expected, &submission->got, &(struct judge_options){0},
                   &submission->verdict, error);
    explain->is_judged = true;
    if (status == REFOPS_OK && !explain->coordinates &&
        !find_worst(&submission->verdict, explain->at) && must_find)
        return ask_for_element(problem, "no result is wrong, so ", error);
    return status;
}

/* A mistyped command line must not turn a tensor or a case.txt into a page. */
static refops_status check_page_name(const char *path, refops_error *error)
{
    const char *extension = strrchr(path, '.');
    if (extension && (strcasecmp(extension, ".html") == 0 || strcasecmp(extension, ".htm") == 0))
        return REFOPS_OK;
    return bad_input(error, "--html %s: the page's name must end in .html", path);
}

static refops_status write_page(const struct explain *explain, const char *title,
                                refops_error *error)
{
    const struct submission *submission = &explain->submission;
    const struct page page = {&submission->data.problem,
                              title,
                              &submission->expected,
                              &submission->got,
                              explain->is_judged ? &submission->verdict : NULL,
                              explain->at};
    FILE *out = fopen(explain->html, "w");
    if (!out)
        return file_error(explain->html, error);
    refops_status status = page_write(out, &page, error);
    if (status == REFOPS_OK)
        status = file_close_written(out, explain->html, error);
    else
        fclose(out);
    if (status == REFOPS_OK)
        printf("wrote %s\n", explain->html);
    return status;
}

static refops_status print_story(const struct explain *explain, const char *title,
                                 refops_error *error)
{
    const struct submission *submission = &explain->submission;
    const struct problem *problem = &submission->data.problem;
    struct writer writer = {.out = stdout};
    const struct story story = {problem, &submission->got, explain->at, explain->all, &writer};
    const struct view *output = problem_output(problem);
    printf("%s%s of %s\n", element_name(role_name(output->role), output, explain->at).text,
           explain->is_judged ? ", the worst result," : "", title);
    return story_tell(&story, error);
}

static refops_status explain_loaded(const struct explain *explain, refops_error *error)
{
    /* A folder's case.txt names files and spells out every default; its shapes say more. */
    struct case_spec spec = explain->submission.spec;
    if (explain->submission.folder)
        case_of_problem(&spec, &explain->submission.data.problem);
    char *title = case_text(&spec, CASE_SHORT);
    if (!title)
        return no_memory(error, "the case's text");
    const refops_status status =
        explain->html ? write_page(explain, title, error) : print_story(explain, title, error);
    free(title);
    return status;
}

static refops_status read_words(struct explain *explain, int count, char **words,
                                refops_error *error)
{
    if (count == 0)
        return bad_input(error, "explain needs a folder or a case; see its --help");
    if (!cli_starts_with_folder(count, words))
        return submission_read(&explain->submission, NULL, count, words, error);
    const refops_status status = extras_take_overrides(&explain->extras, &count, words, error);
    if (status == REFOPS_OK && count > 1)
        return bad_input(error, "explain takes one folder, but '%s' follows '%s'", words[1],
                         words[0]);
    return status == REFOPS_OK ? submission_read(&explain->submission, words[0], 0, NULL, error)
                               : status;
}

static int run(int argc, char **argv)
{
    struct explain explain = {.setup.map_files = true};
    const struct option options[] = {
        {"--at", .text = &explain.coordinates},
        {"--all", .flag = &explain.all},
        {"--html", .text = &explain.html},
        {0},
    };
    refops_error error;
    refops_status status = options_parse(&argc, argv, options, &explain.setup.run, &error);
    if (status == REFOPS_OK && explain.html)
        status = check_page_name(explain.html, &error);
    if (status == REFOPS_OK)
        status = extras_take_results(&explain.extras, &argc, argv, &error);
    if (status == REFOPS_OK)
        status = read_words(&explain, argc, argv, &error);
    if (status == REFOPS_OK)
        status = plan(&explain, &error);
    if (status == REFOPS_OK)
        status = load(&explain, &error);
    if (status == REFOPS_OK)
        status = explain_loaded(&explain, &error);
    submission_release(&explain.submission);
    return status == REFOPS_OK ? EXIT_ACCEPTED : cli_fail(&error);
}

const struct command EXPLAIN_COMMAND = {"explain", "show how one output element comes about", HELP,
                                        run};
