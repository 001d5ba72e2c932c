#include "case/words.h"
#include "cli/cli.h"

#include "exchange/import.h"
#include "io/file.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: refops import [--partial] TEXT...\n"
    "       refops import [--partial] [BENCHDNN_OPTION...] FILE...\n\n"
    "Prints the distinct cases of the convolutions and poolings in MIOpenDriver commands, "
    "MIOpen's\n"
    "test commands, benchdnn problems and cuDNN's API log. A FILE is a log, a script or a batch\n"
    "file; - is the standard input. What has no case is named on the standard error.\n\n"
    "  --partial          succeed if there is a case, even though something was refused\n\n"
    "Examples:\n"
    "  refops import MIOpenDriver convfp16 -n 8 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -F 1\n"
    "  refops import --conv --dir=BWD_D g2mb1ic8ih10oc4kh3dh1ph2\n"
    "  refops import --partial training.log >layers.txt\n\n"
    "Exit status: 0 all was imported; 2 something was refused, or nothing was found.\n";

/* Each file starts from the options of the command line. */
static refops_status import_file(struct import *import, struct benchdnn_state benchdnn,
                                 const char *path, refops_error *error)
{
    if (word_ends(path, ".tflite"))
        return bad_input(
            error, "%s: a TFLite model is read in Python, by refops.import_tflite(path)", path);
    if (word_ends(path, ".onnx"))
        return bad_input(error, "%s: an ONNX model is read in Python, by refops.import_onnx(path)",
                         path);
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!file)
        return file_error(path, error);
    const refops_status status = import_log(import, &benchdnn, file, path, error);
    if (file != stdin)
        fclose(file);
    return status;
}

static refops_status import_words(struct import *import, struct benchdnn_state *benchdnn, int count,
                                  char **words, refops_error *error)
{
    char *text = text_of_words(count, words);
    FILE *stream = text ? fmemopen(text, strlen(text), "r") : NULL;
    refops_status status;
    if (stream) {
        status = import_log(import, benchdnn, stream, "the text", error);
        fclose(stream);
    } else {
        status = no_memory(error, "the text");
    }
    free(text);
    return status;
}

/* Prints each distinct reason, and forgets them. `path` is NULL for the command line. */
static size_t report_refusals(struct import *import, const char *path)
{
    import->out_of_memory |= suite_drop_duplicates(&import->refusals, NULL) != REFOPS_OK;
    const size_t count = import->refusals.count;
    for (size_t i = 0; i < count; i++) {
        const struct suite_case *refusal = &import->refusals.cases[i];
        fputs("refops: ", stderr);
        if (path)
            fprintf(stderr, "%s:%" PRId64 ": ", path, refusal->place);
        fprintf(stderr, "not imported: %s\n", refusal->line);
    }
    suite_free(&import->refusals);
    return count;
}

/* The words are files, perhaps after benchdnn's options; or else all of them are text. */
static int count_text_words(int count, char **words)
{
    int options = 0;
    while (options < count && strncmp(words[options], "--", 2) == 0)
        options++;
    bool all_exist = true, first_exists = false;
    for (int i = options; i < count; i++) {
        const bool exists = strcmp(words[i], "-") == 0 || access(words[i], F_OK) == 0;
        all_exist &= exists;
        first_exists |= exists && i == options && access(words[i], X_OK) != 0;
    }
    return all_exist || first_exists ? options : count;
}

static refops_status import_all(struct import *import, int count, char **words, size_t *refused,
                                refops_error *error)
{
    if (count == 0)
        return bad_input(error,
                         "import needs a command, a descriptor, a file or -; see its --help");
    const int text_words = count_text_words(count, words);
    struct benchdnn_state options = {0};
    refops_status status =
        text_words ? import_words(import, &options, text_words, words, error) : REFOPS_OK;
    *refused = report_refusals(import, NULL);
    for (int i = text_words; status == REFOPS_OK && i < count; i++) {
        status = import_file(import, options, words[i], error);
        *refused += report_refusals(import, words[i]);
    }
    if (status == REFOPS_OK &&
        (import->out_of_memory || suite_drop_duplicates(&import->cases, NULL) != REFOPS_OK))
        return no_memory(error, "the cases");
    if (status == REFOPS_OK && import->cases.count == 0 && *refused == 0)
        return bad_input(error,
                         "'%.200s' %sholds no MIOpenDriver command, benchdnn problem or cuDNN call",
                         words[count - 1], text_words == count ? "is no file, and the text " : "");
    return status;
}

/* Every other option is the other tool's, so options_parse would not do. */
static int run(int argc, char **argv)
{
    bool partial = false;
    int count = 0;
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--partial") == 0)
            partial = true;
        else if (strcmp(argv[i], "--") != 0)
            argv[count++] = argv[i];

    struct import import = {0};
    size_t refused = 0;
    refops_error error;
    const refops_status status = import_all(&import, count, argv, &refused, &error);
    for (size_t i = 0; status == REFOPS_OK && i < import.cases.count; i++)
        puts(import.cases.cases[i].line);
    const bool succeeded = import.cases.count > 0 && (partial || refused == 0);
    suite_free(&import.cases);
    if (status != REFOPS_OK)
        return cli_fail(&error);
    return succeeded ? EXIT_ACCEPTED : EXIT_BAD_INPUT;
}

const struct command IMPORT_COMMAND = {
    "import", "print the cases in the logs of MIOpen, benchdnn and cuDNN", HELP, run};
