#include "check/report_targets.h"

#include "check/report_files.h"
#include "core/error.h"
#include "io/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *option;
    void (*print)(FILE *, const struct results *);
    const char *start; /* of every such report */
} FORMATS[REPORT_FORMAT_COUNT] = {
    [REPORT_TAP] = {"--tap", print_tap, "TAP version "},
    [REPORT_JUNIT] = {"--junit", print_junit, "<?xml "},
    [REPORT_JSON] = {"--json", print_json, "{\n  \"refops\""},
};

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || file_is_open_as(path, STDOUT_FILENO);
}

static bool holds_report(const char *path)
{
    int descriptor;
    int64_t size;
    char start[16] = "";
    if (file_open(path, &descriptor, &size, NULL) != REFOPS_OK)
        return false;
    bool found = false;
    if (file_read_at(descriptor, start, sizeof start, 0))
        for (int format = 0; format < REPORT_FORMAT_COUNT; format++)
            found |= strncmp(start, FORMATS[format].start, strlen(FORMATS[format].start)) == 0;
    close(descriptor);
    return found;
}

void report_targets_clear(const struct check_options *options)
{
    for (int format = 0; format < REPORT_FORMAT_COUNT && !options->help; format++)
        for (int i = 0; i < options->reports[format].count; i++) {
            const char *path = options->reports[format].values[i];
            if (!is_standard_output(path) && holds_report(path) && truncate(path, 0) != 0)
                unlink(path); /* a read-only one */
        }
}

static refops_status take_standard_output(struct report_targets *targets, refops_error *error)
{
    if (targets->standard_output)
        return bad_input(error, "only one report can go to the standard output");
    fflush(stdout);
    const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    targets->standard_output = fdopen(copy, "w");
    if (targets->standard_output && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        return REFOPS_OK;
    const refops_status status = file_error("standard output", error);
    if (!targets->standard_output)
        close(copy);
    return status;
}

refops_status report_targets_claim(struct report_targets *targets, struct check_options *options,
                                   refops_error *error)
{
    const bool was_closed = (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY;
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT && !options->list; format++)
        for (int i = 0; i < options->reports[format].count; i++) {
            struct report_target *target = &targets->all[targets->count++];
            *target = (struct report_target){format, options->reports[format].values[i], NULL};
            if (!is_standard_output(target->path))
                continue;
            if (was_closed)
                return bad_input(error, "%s: the standard output is closed",
                                 FORMATS[format].option);
            const refops_status status = take_standard_output(targets, error);
            if (status != REFOPS_OK)
                return status;
            target->file = targets->standard_output;
        }
    options->quiet = options->quiet || targets->standard_output || was_closed;
    return REFOPS_OK;
}

refops_status report_targets_spare(const struct report_targets *targets, const char *input,
                                   refops_error *error)
{
    for (int i = 0; i < targets->count; i++) {
        const struct report_target *target = &targets->all[i];
        if (!target->file && file_is_same(target->path, input))
            return bad_input(error, "%s %s would overwrite %s, which this run reads",
                             FORMATS[target->format].option, target->path, input);
    }
    return REFOPS_OK;
}

refops_status report_targets_spare_cases(const struct report_targets *targets,
                                         const struct suite *suite, refops_error *error)
{
    bool can_lose = false; /* usually not, which saves parsing a long suite */
    struct stat facts;
    for (int i = 0; i < targets->count; i++)
        can_lose |= stat(targets->all[i].path, &facts) == 0 && facts.st_size > 0;

    refops_status status = REFOPS_OK;
    struct case_spec spec;
    for (size_t i = 0; can_lose && i < suite->count && status == REFOPS_OK; i++) {
        if (case_parse(&spec, suite->cases[i].line, suite->folder, NULL) != REFOPS_OK)
            continue;
        for (int key = 0; key < SOURCE_KEY_COUNT && status == REFOPS_OK; key++)
            status = report_targets_spare(targets, spec.sources[key].path, error);
    }
    return status;
}

refops_status report_targets_open(struct report_targets *targets, refops_error *error)
{
    for (int i = 0; i < targets->count; i++) {
        struct report_target *target = &targets->all[i];
        if (target->file)
            continue;
        for (int other = 0; other < i; other++)
            if (file_is_open_as(target->path, fileno(targets->all[other].file)))
                return bad_input(error, "%s and %s both name %s; each report needs its own file",
                                 FORMATS[targets->all[other].format].option,
                                 FORMATS[target->format].option, target->path);
        target->file = fopen(target->path, "we");
        if (!target->file)
            return file_error(target->path, error);
    }
    return REFOPS_OK;
}

refops_status report_targets_write(const struct report_targets *targets,
                                   const struct results *results, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (int i = 0; i < targets->count; i++) {
        const struct report_target *target = &targets->all[i];
        FORMATS[target->format].print(target->file, results);
        if (fflush(target->file) != 0 || ferror(target->file))
            status = file_error(target->path, error);
    }
    return status;
}

void report_targets_close(struct report_targets *targets)
{
    for (int i = 0; i < targets->count; i++)
        if (targets->all[i].file && targets->all[i].file != targets->standard_output)
            fclose(targets->all[i].file);
    if (!targets->standard_output)
        return;
    fflush(stdout);
    dup2(fileno(targets->standard_output), STDOUT_FILENO);
    fclose(targets->standard_output);
}
