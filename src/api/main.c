/* `refops check` for a backend that is linked into the program. */
#include "api/host_state.h"
#include "check/check.h"
#include "io/file.h"
#include "run/exit_guard.h"

static int check_linked(const refops_backend *backend, int argc, char **argv,
                        const fenv_t *float_state)
{
    const char *program = argc > 0 && argv && argv[0] ? argv[0] : "refops";
    struct check_options options;
    struct report_targets reports = {0};
    refops_error error;
    int exit_status = REFOPS_OK;
    refops_status status = check_options_parse(&options, program, true, argc, argv, &error);
    options.worker.runner.float_state = *float_state;
    report_targets_clear(&options);
    if (status == REFOPS_OK && !options.help)
        status = report_targets_claim(&reports, &options, &error);
    if (status == REFOPS_OK && options.help)
        check_options_help(stdout, &options);
    else if (status == REFOPS_OK)
        status = check_backend(backend, &options, &reports, &exit_status, &error);
    report_targets_close(&reports);
    check_options_free(&options);
    fflush(stdout);
    if (status == REFOPS_OK)
        return exit_status;
    fprintf(stderr, "%s: %s\n", program, error.message);
    return REFOPS_BAD_INPUT;
}

int refops_main(const refops_backend *backend, int argc, char **argv)
{
    struct host_state saved;
    host_state_reset(&saved);
    file_fill_standard_descriptors();
    exit_guard_begin();
    const int exit_status = check_linked(backend, argc, argv, &saved.floats);
    exit_guard_end();
    host_state_restore(&saved);
    return exit_status;
}
