/* `refops check` for a backend that is linked into the program. */
#include "check/check.h"
#include "io/file.h"
#include "numeric/float_state.h"
#include "run/exit_guard.h"

#include <locale.h>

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
    /* Cases and reports have a decimal point, whatever the host's locale. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t hosts = uselocale(plain);
    fenv_t saved;
    float_state_reset(&saved);
    file_fill_standard_descriptors();
    exit_guard_begin();
    const int exit_status = check_linked(backend, argc, argv, &saved);
    exit_guard_end();
    float_state_restore(&saved);
    uselocale(hosts);
    if (plain)
        freelocale(plain);
    return exit_status;
}
