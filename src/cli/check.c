#include "cli/cli.h"

#include "check/check.h"
#include "cli/backends.h"
#include "numeric/float_state.h"

static refops_status check_chosen(struct check_options *options, int *exit_status,
                                  refops_error *error)
{
    const refops_backend *backend;
    const refops_status status = backends_find(options->backend, &backend, error);
    /* Loading a plug-in that was built with -ffast-math may set flush-to-zero. It keeps that. */
    float_state_reset(&options->worker.runner.float_state);
    return status == REFOPS_OK ? check_backend(backend, options, exit_status, error) : status;
}

static int run(int argc, char **argv)
{
    struct check_options options;
    refops_error error;
    int exit_status = EXIT_ACCEPTED;
    refops_status status = check_options_parse(&options, cli_program, false, argc, argv, &error);
    if (status == REFOPS_OK && options.help)
        check_options_help(stdout, &options);
    else if (status == REFOPS_OK)
        status = check_chosen(&options, &exit_status, &error);
    check_options_free(&options);
    return status == REFOPS_OK ? exit_status : cli_fail(&error);
}

const struct command CHECK_COMMAND = {
    "check", "run a backend's kernels on many cases, and judge them", NULL, run};
