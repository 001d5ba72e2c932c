#include "case/format.h"
#include "cli/cli.h"

#include "io/file.h"

#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

extern const struct command GOLDEN_COMMAND, VERIFY_COMMAND, CHECK_COMMAND, EXPLAIN_COMMAND,
    SHOW_COMMAND, IMPORT_COMMAND, LIST_COMMAND;

/* In the order of `refops --help`. */
static const struct command *const COMMANDS[] = {
    &GOLDEN_COMMAND, &VERIFY_COMMAND, &CHECK_COMMAND, &EXPLAIN_COMMAND,
    &SHOW_COMMAND,   &IMPORT_COMMAND, &LIST_COMMAND,  NULL,
};

static void print_usage(FILE *out)
{
    fputs("refops tells whether a convolution or pooling kernel's output is right.\n\n"
          "Usage: refops COMMAND [OPTION...] [CASE...]\n\n",
          out);
    for (const struct command *const *command = COMMANDS; *command; command++)
        fprintf(out, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fputs("\nA case is an operator and its keys; `refops list` names them all.\n\n"
          "Examples:\n"
          "  refops golden -o layer conv src=1x3x224x224 filter=64x3x7x7 stride=2 pad=3\n"
          "  refops verify layer        # once your kernel has saved layer/got.dst.npy\n"
          "  refops verify conv src=x.npy filter=w.npy pad=1 got.dst=y.npy\n\n"
          "Exit status: 0 accepted, 1 wrong, 2 bad input or usage, 77 nothing could be judged.\n"
          "See also `refops COMMAND --help` and `refops --version`.\n",
          out);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_command(int argc, char **argv)
{
    const struct command *const *command = COMMANDS;
    while (*command && strcmp((*command)->name, argv[0]) != 0)
        command++;
    if (!*command) {
        fprintf(stderr, "refops: there is no command '%s'. The commands are", argv[0]);
        for (command = COMMANDS; *command; command++)
            fprintf(stderr, " %s%s", (*command)->name, command[1] ? "," : "; see refops --help\n");
        return EXIT_BAD_INPUT;
    }
    for (int i = 1; (*command)->help && i < argc && strcmp(argv[i], "--") != 0; i++)
        if (is_help(argv[i])) {
            fputs((*command)->help, stdout);
            return EXIT_ACCEPTED;
        }
    return (*command)->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("refops %s (case format %d)\n", REFOPS_VERSION, format_newest());
        return EXIT_ACCEPTED;
    }
    if (!is_help(argv[1]) && strcmp(argv[1], "help") != 0)
        return run_command(argc - 1, argv + 1);
    if (argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    print_usage(stdout);
    return EXIT_ACCEPTED;
}

int main(int argc, char **argv)
{
    fesetenv(FE_DFL_ENV);     /* a preloaded library may have set flush-to-zero */
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the file size limit fails with a message */
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0)); /* a plug-in may call setlocale */
    file_fill_standard_descriptors();
    if (argc > 0)
        cli_program = argv[0];

    const int status = dispatch(argc, argv);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || status != EXIT_ACCEPTED)
        return status;
    refops_error error;
    file_error("standard output", &error);
    return cli_fail(&error);
}
