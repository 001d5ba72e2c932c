#include "cli/submission.h"

#include "accepts/accepts.h"
#include "case/words.h"
#include "io/file.h"
#include "io/folder.h"
#include "io/hex_file.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of any operator. */
static bool is_an_output(enum role role)
{
    for (const struct op *op = OPS; op < OPS + OP_COUNT; op++)
        for (const struct op_tensor *tensor = op->tensors; tensor->view; tensor++)
            if (tensor->role == role && tensor->use == USE_OUTPUT)
                return true;
    return false;
}

static refops_status name_result(struct extras *extras, const char *word, refops_error *error)
{
    const char *equals = strchr(word, '=');
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const size_t length = strlen(role_name(role));
        if (!is_an_output(role) || equals != word + 4 + length ||
            strncasecmp(word + 4, role_name(role), length) != 0)
            continue;
        if (extras->named[role] || !equals[1])
            return bad_input(error, "got.%s needs exactly one file", role_name(role));
        extras->named[role] = equals + 1;
        extras->any_named = true;
        return REFOPS_OK;
    }
    return bad_input(error,
                     "%s: a result is named by got.dst=, got.index=, got.src_grad= or "
                     "got.filter_grad=",
                     word);
}

refops_status extras_take_results(struct extras *extras, int *count, char **words,
                                  refops_error *error)
{
    int kept = 0;
    refops_status status = REFOPS_OK;
    for (int i = 0; status == REFOPS_OK && i < *count; i++)
        if (cli_is_pair(words[i]) &&
            (strncasecmp(words[i], "got.", 4) == 0 || strncasecmp(words[i], "got=", 4) == 0))
            status = name_result(extras, words[i], error);
        else
            words[kept++] = words[i];
    *count = kept;
    return status;
}

/* Keys that say what the kernel does with the folder's problem, and leave the problem alone. */
static refops_status check_override(const char *pair, refops_error *error)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(pair, "="), pair);
    enum key key = key_named(name);
    if (key == KEY_COUNT)
        return key_find(name, REFOPS_CONV, &key, error);
    if (KEYS[key].class == CLASS_ALLOWANCE || KEYS[key].class == CLASS_CONVENTION)
        return REFOPS_OK;
    const struct key_list keys = kernel_keys();
    return bad_input(error, "%s: a folder's case.txt settles this key. After a folder may stand %s",
                     pair, key_list_text(&keys, " and ").text);
}

static bool is_array_file(const char *path)
{
    struct stat facts;
    return (word_ends(path, ".npy") || word_ends(path, ".bin") || is_hex_file_name(path)) &&
           stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode);
}

refops_status extras_take_overrides(struct extras *extras, int *count, char **words,
                                    refops_error *error)
{
    int folders = 0;
    for (int i = 0; i < *count; i++) {
        char *word = words[i];
        if (!cli_is_pair(word) && is_array_file(word))
            return bad_input(error, "%s: this is no folder; name a result as got.dst=%s", word,
                             word);
        if (!cli_is_pair(word)) {
            memmove(words + folders + 1, words + folders, (size_t)(i - folders) * sizeof *words);
            words[folders++] = word;
        } else if (check_override(word, error) != REFOPS_OK) {
            return REFOPS_BAD_INPUT;
        }
    }
    extras->pairs = words + folders;
    extras->pair_count = *count - folders;
    *count = folders;
    if (folders > 1 && extras->any_named)
        return bad_input(error, "a named result belongs to one folder, and there are %d", folders);
    return REFOPS_OK;
}

refops_status submission_read(struct submission *submission, const char *folder, int count,
                              char **words, refops_error *error)
{
    *submission = (struct submission){.folder = folder};
    return folder ? cli_read_folder(&submission->spec, folder, error)
                  : case_parse_words(&submission->spec, count, (const char *const *)words, error);
}

/* Generated data depends on the allowances, but the kernel ran on that of the folder's own. */
static refops_status keep_generated_inputs(struct submission *submission, struct case_setup *setup,
                                           refops_tensor tensors[ROLE_COUNT], refops_error *error)
{
    struct case_data *original = &submission->original;
    refops_status status = case_plan(original, &submission->spec, setup, error);
    bool generates = false;
    for (enum role role = 0; status == REFOPS_OK && role < ROLE_COUNT; role++)
        generates |= case_generates(original, role);
    if (generates)
        status = case_load(original, error);
    for (enum role role = 0; status == REFOPS_OK && role < ROLE_COUNT; role++)
        if (case_generates(original, role)) {
            tensors[role] = view_tensor(problem_view(&original->problem, role));
            setup->tensors[role] = &tensors[role];
        }
    return status;
}

refops_status submission_plan(struct submission *submission, const struct extras *extras,
                              struct case_setup setup, refops_error *error)
{
    refops_tensor generated[ROLE_COUNT];
    refops_status status = REFOPS_OK;
    if (extras->pair_count > 0)
        status = keep_generated_inputs(submission, &setup, generated, error);
    for (int i = 0; status == REFOPS_OK && i < extras->pair_count; i++)
        status = apply_kernel_keys(&submission->spec, extras->pairs[i], error);
    return status == REFOPS_OK ? case_plan(&submission->data, &submission->spec, &setup, error)
                               : status;
}

/* The folder's got.ROLE file; empty if there is none. Of two, one would be stale. */
static refops_status find_result(char path[CASE_PATH_SIZE], const char *folder, enum role role,
                                 bool required, refops_error *error)
{
    static const char *const EXTENSIONS[] = {"hex", "bin", "npy", NULL};
    char name[32], candidate[CASE_PATH_SIZE];
    path[0] = '\0';
    for (const char *const *extension = EXTENSIONS; *extension; extension++) {
        snprintf(name, sizeof name, "got.%s.%s", role_name(role), *extension);
        const refops_status status = cli_folder_path(candidate, folder, name, error);
        if (status != REFOPS_OK)
            return status;
        if (access(candidate, F_OK) != 0)
            continue;
        if (path[0])
            return bad_input(error, "there are both %s and %s. Name one with got.%s=FILE", path,
                             candidate, role_name(role));
        memcpy(path, candidate, CASE_PATH_SIZE);
    }
    if (path[0] || !required)
        return REFOPS_OK;
    return bad_input(error,
                     "%s is missing. Save the kernel's result there (or as .bin or .hex), or name "
                     "its file with got.%s=FILE",
                     candidate, role_name(role));
}

static refops_status check_is_no_input(const struct case_spec *spec, enum role output,
                                       const char *file, refops_error *error)
{
    for (int key = 0; key < SOURCE_KEY_COUNT; key++)
        if (file_is_same(file, spec->sources[key].path))
            return bad_input(
                error,
                "got.%s and %s are one file, %s, so the result would be judged against "
                "itself. Give %s a copy that was made before the kernel ran",
                role_name(output), KEYS[key].name, file, KEYS[key].name);
    return REFOPS_OK;
}

refops_status submission_load_results(struct submission *submission, const struct extras *extras,
                                      bool required, refops_error *error)
{
    const struct problem *problem = &submission->data.problem;
    const char *main_name = role_name(problem->op->output);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (extras->named[role] && !problem_writes(problem, role))
            return bad_input(error, "got.%s: this case has no such output; it writes %s",
                             role_name(role), main_name);
    if (!submission->folder && !extras->any_named)
        return required ? bad_input(error, "name the result to judge: got.%s=FILE", main_name)
                        : REFOPS_OK;

    refops_status status = REFOPS_OK;
    for (int output = 0; status == REFOPS_OK && output < MAX_OUTPUTS; output++) {
        const struct view *model = output_view(problem, output);
        if (!model || (extras->any_named && !extras->named[model->role]))
            continue;
        char path[CASE_PATH_SIZE];
        const char *file = extras->named[model->role];
        if (!file) {
            status = find_result(path, submission->folder, model->role, required, error);
            file = path;
        }
        if (status == REFOPS_OK && file[0])
            status = result_file_load(&submission->files[output], problem, output, file, error);
        if (status == REFOPS_OK)
            status = check_is_no_input(&submission->spec, model->role, file, error);
        submission->got.outputs[output] = submission->files[output].view;
    }
    return status;
}

static bool holds_the_result(const struct submission *submission, const char *name)
{
    const enum role role = role_named(name);
    const struct view *input =
        role < ROLE_COUNT ? problem_view(&submission->data.problem, role) : NULL;
    const struct view *got = &submission->got.outputs[OUTPUT_MAIN];
    return input && input->data && input->type == got->type && view_is_dense(input) &&
           view_is_dense(got) && view_stored_count(input) == view_stored_count(got) &&
           memcmp(input->data, got->data, (size_t)view_dense_bytes(got)) == 0;
}

refops_status submission_check_inputs(struct submission *submission, refops_error *error)
{
    char folder[CASE_PATH_SIZE];
    if (!submission->folder || cli_folder_path(folder, submission->folder, ".", NULL) != REFOPS_OK)
        return REFOPS_OK;
    for (int key = 0; key < SOURCE_KEY_COUNT; key++) {
        const char *file = submission->spec.sources[key].path;
        submission->has_changed[key] = *file && folder_file_has_changed(folder, file);
        if (submission->has_changed[key] && holds_the_result(submission, KEYS[key].name))
            return bad_input(
                error,
                "%s has changed since refops wrote it, and now holds the result, which "
                "would be judged against itself. Remove it, run golden again, and give "
                "the kernel a copy",
                file);
    }
    return REFOPS_OK;
}

void submission_release(struct submission *submission)
{
    expected_free(&submission->expected);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        buffer_free(&submission->files[output].buffer);
    case_release(&submission->data);
    case_release(&submission->original);
}
