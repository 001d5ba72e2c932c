/* `refops check` for a backend that is linked into the program. */
#include "check/check.h"
#include "numeric/float_state.h"

#include <locale.h>

static int check_linked(const refops_backend *backend, int argc, char **argv,
                        const fenv_t *float_state)
{
    const char *program = argc > 0 && argv && argv[0] ? argv[0] : "refops";
    struct check_options options;
    refops_error error;
    int exit_status = REFOPS_OK;
    refops_status status = check_options_parse(&options, program, true, argc, argv, &error);
    options.worker.runner.float_state = *float_state;
    if (status == REFOPS_OK && options.help)
        check_options_help(stdout, &options);
    else if (status == REFOPS_OK)
        status = check_backend(backend, &options, &exit_status, &error);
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
    const int exit_status = check_linked(backend, argc, argv, &saved);
    float_state_restore(&saved);
    uselocale(hosts);
    if (plain)
        freelocale(plain);
    return exit_status;
}
