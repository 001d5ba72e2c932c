#include "cli/cli.h"

#include "check/check.h"
#include "check/exec.h"
#include "cli/backends.h"
#include "io/file.h"
#include "numeric/float_state.h"
#include "run/exit_guard.h"
#include "run/process.h"

#include <unistd.h>

static refops_status check_chosen(struct check_options *options, int *exit_status,
                                  refops_error *error)
{
    struct report_targets reports = {0};
    const refops_backend *backend = NULL;
    refops_status status = report_targets_claim(&reports, options, error);
    if (status == REFOPS_OK && options->backend)
        status = backends_find(options->backend, &backend, error);
    /* Loading a plug-in that was built with -ffast-math may set flush-to-zero. It keeps that. */
    float_state_reset(&options->worker.runner.float_state);
    if (status == REFOPS_OK)
        status = options->exec ? check_command(options, &reports, exit_status, error)
                               : check_backend(backend, options, &reports, exit_status, error);
    report_targets_close(&reports);

    const bool is_lost = fflush(stdout) != 0 || ferror(stdout);
    if (status == REFOPS_OK && *exit_status == EXIT_ACCEPTED && is_lost && !options->quiet)
        status = file_error("standard output", error);
    clearerr(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* the plug-in may print as it is unloaded */
    return status;
}

/* A plug-in's constructors and exit handlers run in this process, whatever the worker does. */
static int check_guarded(struct check_options *options)
{
    refops_error error;
    int exit_status = EXIT_ACCEPTED;
    int *verdict = options->worker.no_fork ? NULL : process_supervise();
    exit_guard_begin();
    if (check_chosen(options, &exit_status, &error) != REFOPS_OK)
        exit_status = cli_fail(&error);
    exit_guard_end();
    if (verdict)
        *verdict = exit_status;
    return exit_status;
}

static int run(int argc, char **argv)
{
    struct check_options options;
    refops_error error;
    int exit_status = EXIT_ACCEPTED;
    const refops_status status =
        check_options_parse(&options, cli_program, false, argc, argv, &error);
    report_targets_clear(&options);
    if (status != REFOPS_OK)
        exit_status = cli_fail(&error);
    else if (options.help)
        check_options_help(stdout, &options);
    else
        exit_status = check_guarded(&options);
    check_options_free(&options);
    return exit_status;
}

const struct command CHECK_COMMAND = {
    "check", "run a backend's kernels on many cases, and judge them", NULL, run};
