#define _XOPEN_SOURCE 700 /* realpath */
#include "cli/cli.h"

#include "case/words.h"
#include "cli/folders.h"
#include "cli/suite_fit.h"
#include "cli/suite_folders.h"
#include "core/integer.h"
#include "exchange/c_table.h"
#include "exchange/export.h"
#include "suite/cover.h"
#include "verify/golden.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "Usage: refops golden -o DIR CASE...\n"
    "       refops golden -o DIR --suite NAME_OR_FILE\n\n"
    "Writes a case, its inputs, the exact result rounded once, and the interval that every\n"
    "correct kernel stays in. It replaces only files that it wrote itself.\n\n"
    "  -o, --output DIR   the folder; a suite gets one numbered subfolder per case\n"
    "  --format F,F       also write: c, a header with a freestanding comparator; hex, for\n"
    "                     $readmemh; bin, raw little-endian bytes\n"
    "  --name NAME        the header is DIR/NAME.h, and NAME its prefix (default: DIR's name)\n"
    "  --suite S          a built-in suite (see `refops list suites`) or a file of cases.\n"
    "                     With --format c, DIR/NAME.table.h lists them all\n"
    "  --accepts TEXT     fit the suite to a kernel, as a backend's `accepts` does\n"
    "  --allow TEXT       that kernel's allowances and conventions\n"
    "  --shard I/N        only every Nth case of the suite, from the Ith on\n" RUN_OPTIONS_HELP
    "\nExamples:\n"
    "  refops golden -o first conv src=1x3x224x224 filter=64x3x7x7 stride=2 pad=3\n"
    "  refops golden -o mine conv src=x.npy filter=w.npy layout=nhwc pad=same\n"
    "  refops golden -o max pool src=1x8x9x9 window=3 stride=2 index=window dtype=f16\n"
    "  refops golden -o tiny --format c conv src=1x4x6x6 filter=4x4x3x3 dtype=i8\n"
    "  refops golden -o all --suite default --shard 1/4\n";

struct golden {
    const char *output, *suite, *shard, *name, *accepts, *allow;
    struct option_list format_lists;
    unsigned formats;
    char prefix[EXPORT_NAME_SIZE]; /* of the C header that is being written */
    struct c_table table;
    struct case_setup setup;
    struct meter meter;
};

static struct folder *volatile folder_in_progress;

static void abandon_and_die(int number)
{
    if (folder_in_progress)
        folder_abandon(folder_in_progress); // NOLINT(bugprone-signal-handler): it only unlinks
    signal(number, SIG_DFL);
    raise(number);
}

static void clean_up_if_interrupted(void)
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        if (signal(SIGNALS[i], abandon_and_die) == SIG_IGN) /* as under nohup */
            signal(SIGNALS[i], SIG_IGN);
}

/* The case goes first, so that a read-only folder, or another's file under an input's name, is
 * refused before the work. */
static refops_status fill_folder(struct golden *golden, struct folder *folder,
                                 const struct case_data *data, refops_error *error)
{
    struct expected expected = {0};
    refops_status status = golden_add_case(folder, data, error);
    if (status == REFOPS_OK)
        status = expected_compute(&expected, &data->problem, &golden->meter.progress, error);
    if (status == REFOPS_OK)
        status = golden_add_expected(folder, &expected, error);
    if (status == REFOPS_OK && golden->formats)
        status = export_add(folder, golden->formats, golden->prefix, data, &expected, error);
    if (status == REFOPS_OK)
        status = folder_commit(folder, data->problem.options.threads, error);
    expected_free(&expected);
    return status;
}

/* Leaves room for a suite's "_0001_conv_backward_filter". */
enum { LONGEST_NAME = 26 };

/* Appends the text, with an underscore for each run of bytes that an identifier cannot hold. */
static void append_identifier(char name[EXPORT_NAME_SIZE], size_t limit, const char *text)
{
    size_t length = strlen(name);
    for (; *text && length < limit; text++)
        if (isalnum((unsigned char)*text))
            name[length++] = *text;
        else if (length > 0 && name[length - 1] != '_')
            name[length++] = '_';
    name[length - (length > 0 && name[length - 1] == '_')] = '\0';
}

/* The folder exists by now. */
static void name_header(struct golden *golden, const char *path)
{
    char *folder = golden->name ? NULL : realpath(golden->output, NULL);
    const char *base = folder ? strrchr(folder, '/') + 1 : "";
    snprintf(golden->prefix, sizeof golden->prefix, "%s",
             isalpha((unsigned char)base[0]) ? "" : "golden_");
    append_identifier(golden->prefix, LONGEST_NAME, base);
    free(folder);
    if (golden->name)
        snprintf(golden->prefix, sizeof golden->prefix, "%s", golden->name);
    memcpy(golden->table.name, golden->prefix, sizeof golden->prefix);
    if (golden->suite)
        append_identifier(golden->prefix, EXPORT_NAME_SIZE - 1, strrchr(path, '/'));
}

static refops_status write_folder(struct golden *golden, const char *path,
                                  const struct case_data *data, refops_error *error)
{
    struct folder *folder = NULL;
    refops_status status = folder_open(&folder, path, error);
    folder_in_progress = folder;
    if (status == REFOPS_OK && (golden->formats & EXPORT_C))
        name_header(golden, path);
    if (status == REFOPS_OK)
        status = fill_folder(golden, folder, data, error);
    if (status == REFOPS_OK && golden->suite && (golden->formats & EXPORT_C))
        status = c_table_add(&golden->table, strrchr(path, '/') + 1, golden->prefix, data, error);
    folder_in_progress = NULL;
    folder_close(folder);
    return status;
}

/* With a NULL path it only checks the case. */
static refops_status write_case(struct golden *golden, const char *path,
                                const struct case_spec *spec, refops_error *error)
{
    struct case_data data;
    refops_status status = case_plan(&data, spec, &golden->setup, error);
    if (status == REFOPS_OK && path)
        status = case_load(&data, error);
    if (status == REFOPS_OK && path)
        status = write_folder(golden, path, &data, error);
    if (status == REFOPS_OK && !golden->suite) {
        const struct view *output = problem_output(&data.problem);
        meter_erase(&golden->meter);
        printf("wrote %s: %s is %s %s\n", path, role_name(output->role),
               shape_text(&output->stored).text, output->type->name);
        if (golden->formats & EXPORT_C)
            printf("its header is %s.h\n", golden->prefix);
    }
    case_release(&data);
    return status;
}

/* A subfolder is named by its case's number in the whole suite, so shards can share a folder. */
struct numbering {
    int64_t first, step;
    struct suite_folders folders;
};

static refops_status write_suite_case(struct golden *golden, const struct suite *suite, size_t i,
                                      const struct numbering *numbering, refops_error *error)
{
    struct case_spec spec;
    char path[CASE_PATH_SIZE];
    refops_status status = case_parse(&spec, suite->cases[i].line, suite->folder, error);
    if (status == REFOPS_OK && numbering) {
        const int64_t number = numbering->first + (int64_t)i * numbering->step;
        status = cli_folder_path(path, golden->output,
                                 suite_folder_name(&numbering->folders, number).text, error);
    }
    if (status == REFOPS_OK)
        status = write_case(golden, numbering ? path : NULL, &spec, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s:%" PRId64, golden->suite, suite->cases[i].place);
    return status;
}

/* Each shard has a table of its own, since they may share a folder. */
static refops_status write_table(struct golden *golden, const struct numbering *numbering,
                                 refops_error *error)
{
    char shard[48] = "", file[128], path[CASE_PATH_SIZE];
    if (golden->shard)
        snprintf(shard, sizeof shard, "-%" PRId64 "-of-%" PRId64, numbering->first,
                 numbering->step);
    snprintf(file, sizeof file, "%s.table%s.h", golden->table.name, shard);
    refops_status status = cli_folder_path(path, golden->output, file, error);
    if (status == REFOPS_OK)
        status = c_table_write(&golden->table, path, error);
    if (status == REFOPS_OK)
        printf("its table is %s\n", file);
    return status;
}

static refops_status write_suite(struct golden *golden, refops_error *error)
{
    struct suite suite = {0};
    refops_status status = suite_load(&suite, golden->suite, error);
    if (status == REFOPS_OK && (golden->accepts || golden->allow))
        status = suite_keep_accepted(&suite, golden->accepts, golden->allow, &golden->setup, error);
    else if (status == REFOPS_OK)
        status = cover_write_out(&suite, error);
    struct numbering numbering = {.first = 1, .step = 1};
    if (status == REFOPS_OK)
        status = suite_folders_plan(&numbering.folders, &suite, error);
    if (status == REFOPS_OK && golden->shard) {
        status = suite_keep_shard(&suite, golden->shard, error);
        char *slash = NULL;
        numbering.first = strtoll(golden->shard, &slash, 10);
        numbering.step = *slash ? strtoll(slash + 1, NULL, 10) : 1;
    }

    /* A bad line is found before anything is written. */
    for (size_t i = 0; status == REFOPS_OK && i < suite.count; i++)
        status = write_suite_case(golden, &suite, i, NULL, error);
    meter_start(&golden->meter, "golden", (int64_t)suite.count);
    for (size_t i = 0; status == REFOPS_OK && i < suite.count; i++) {
        meter_set_step(&golden->meter, (int64_t)i);
        status = write_suite_case(golden, &suite, i, &numbering, error);
    }
    meter_erase(&golden->meter);
    if (status == REFOPS_OK)
        status = suite_folders_retire_others(&numbering.folders, golden->output, error);
    free(numbering.folders.ops);
    if (status == REFOPS_OK)
        printf("wrote %zu folder%s in %s\n", suite.count, suite.count == 1 ? "" : "s",
               golden->output);
    if (status == REFOPS_OK && golden->table.count)
        status = write_table(golden, &numbering, error);
    c_table_free(&golden->table);
    suite_free(&suite);
    return status;
}

static refops_status choose_formats(struct golden *golden, refops_error *error)
{
    for (int i = 0; i < golden->format_lists.count; i++) {
        unsigned formats;
        if (export_parse_formats(golden->format_lists.values[i], &formats, error) != REFOPS_OK)
            return REFOPS_BAD_INPUT;
        golden->formats |= formats;
    }
    const bool has_header = golden->formats & EXPORT_C;
    if (has_header && word_ends(golden->output, ".h"))
        return bad_input(error, "-o names a folder, not %s: the header will be DIR/NAME.h",
                         golden->output);
    if (!golden->name)
        return REFOPS_OK;
    if (!has_header)
        return bad_input(error, "--name names a C header, so it needs --format c");
    bool is_identifier = isalpha((unsigned char)golden->name[0]);
    for (const char *c = golden->name; *c; c++)
        is_identifier &= isalnum((unsigned char)*c) || *c == '_';
    if (!is_identifier || strlen(golden->name) > LONGEST_NAME)
        return bad_input(error, "--name: '%s' must be a letter and up to %d letters, digits or _",
                         golden->name, LONGEST_NAME - 1);
    return REFOPS_OK;
}

static refops_status write_words(struct golden *golden, int count, char **words,
                                 refops_error *error)
{
    if (!golden->output)
        return bad_input(error, "golden needs -o DIR, the folder to write; see its --help");
    if (choose_formats(golden, error) != REFOPS_OK)
        return REFOPS_BAD_INPUT;
    if (golden->suite && count > 0)
        return bad_input(error, "golden takes a case or --suite, but not both ('%s')", words[0]);
    if (golden->suite)
        return write_suite(golden, error);
    if (golden->shard)
        return bad_input(error, "--shard divides a suite, so it needs --suite");
    if (golden->accepts || golden->allow)
        return bad_input(error, "--accepts and --allow fit a suite, so they need --suite");
    if (count == 0)
        return bad_input(error, "golden needs a case, such as: conv src=1x3x8x8 filter=4x3x3x3");

    struct case_spec spec;
    refops_status status = case_parse_words(&spec, count, (const char *const *)words, error);
    meter_start(&golden->meter, "golden", 1);
    if (status == REFOPS_OK)
        status = write_case(golden, golden->output, &spec, error);
    meter_erase(&golden->meter);
    return status;
}

static int run(int argc, char **argv)
{
    struct golden golden = {.setup = {.output_copies = EXPECTED_COPIES, .map_files = true}};
    const struct option options[] = {
        {"--output", "-o", .text = &golden.output},
        {"--format", .list = &golden.format_lists},
        {"--name", .text = &golden.name},
        {"--suite", .text = &golden.suite, .once = true},
        {"--accepts", .text = &golden.accepts, .once = true},
        {"--allow", .text = &golden.allow, .once = true},
        {"--shard", .text = &golden.shard, .once = true},
        {0},
    };
    refops_error error;
    clean_up_if_interrupted();
    if (options_parse(&argc, argv, options, &golden.setup.run, &error) != REFOPS_OK ||
        write_words(&golden, argc, argv, &error) != REFOPS_OK)
        return cli_fail(&error);
    return EXIT_ACCEPTED;
}

const struct command GOLDEN_COMMAND = {
    "golden", "write a case's inputs, exact result and acceptance interval", HELP, run};
