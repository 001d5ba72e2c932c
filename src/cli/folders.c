#include "cli/folders.h"

#include "core/error.h"
#include "verify/golden.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static mode_t kind_of(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_mode : 0;
}

bool cli_is_pair(const char *word)
{
    return strchr(word, '=') && !kind_of(word);
}

bool cli_starts_with_folder(int count, char *const *words)
{
    if (count == 0 || cli_is_pair(words[0]))
        return false;

    /* A folder may be called "conv", and an operator misspelt; but only a case names inputs. */
    bool names_input = false;
    for (int i = 1; i < count; i++) {
        char key[32];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(words[i], "="), words[i]);
        names_input |= cli_is_pair(words[i]) && (int)key_named(key) < TENSOR_KEY_COUNT;
    }
    refops_op op;
    const bool exists = kind_of(words[0]), is_op = case_find_op(words[0], &op, NULL) == REFOPS_OK;
    return names_input ? exists && !is_op : exists || !is_op;
}

refops_status cli_folder_path(char path[CASE_PATH_SIZE], const char *folder, const char *name,
                              refops_error *error)
{
    size_t length = strlen(folder);
    if (S_ISREG(kind_of(folder)))
        while (length > 0 && folder[length - 1] != '/')
            length--;
    const char *slash = length > 0 && folder[length - 1] != '/' ? "/" : "";
    if (snprintf(path, CASE_PATH_SIZE, "%.*s%s%s", (int)length, folder, slash, name) >=
        CASE_PATH_SIZE)
        return bad_input(error, "%.60s...: the path is too long", folder);
    return REFOPS_OK;
}

refops_status cli_read_folder(struct case_spec *spec, const char *folder, refops_error *error)
{
    if (!kind_of(folder))
        return bad_input(error, "%s: there is no such folder, and no such operator", folder);
    if (!S_ISDIR(kind_of(folder)))
        return case_read(spec, folder, error);

    char path[CASE_PATH_SIZE];
    const refops_status status = cli_folder_path(path, folder, GOLDEN_CASE_FILE, error);
    if (status != REFOPS_OK)
        return status;
    if (!kind_of(path))
        return bad_input(error,
                         "%s is missing, so this is no complete golden folder. For a suite, name "
                         "its subfolders: %.*s*",
                         path, (int)(strlen(path) - strlen(GOLDEN_CASE_FILE)), path);
    return case_read(spec, path, error);
}
