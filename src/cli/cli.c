#include "cli/cli.h"

#include <stdio.h>

const char *cli_program = "refops";

int cli_fail(const refops_error *error)
{
    fflush(stdout);
    fprintf(stderr, "refops: %s\n", error->message);
    return EXIT_BAD_INPUT;
}
