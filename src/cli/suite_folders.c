#include "cli/suite_folders.h"

#include "cli/folders.h"
#include "core/integer.h"
#include "io/file.h"
#include "io/folder.h"
#include "op/problem.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

refops_status suite_folders_plan(struct suite_folders *folders, const struct suite *suite,
                                 refops_error *error)
{
    *folders = (struct suite_folders){suite->count, calloc(suite->count + 1, sizeof(refops_op))};
    if (!folders->ops)
        return no_memory(error, "the suite");
    struct case_spec spec;
    refops_status status = REFOPS_OK;
    for (size_t i = 0; i < suite->count && status == REFOPS_OK; i++) {
        status = case_parse(&spec, suite->cases[i].line, suite->folder, error);
        folders->ops[i] = spec.op;
    }
    return status;
}

struct folder_name suite_folder_name(const struct suite_folders *folders, int64_t number)
{
    struct folder_name name;
    const int digits = (int)min64(max64(snprintf(NULL, 0, "%zu", folders->count), 4), 20);
    snprintf(name.text, sizeof name.text, "%0*" PRId64 "-%s", digits, number,
             OPS[folders->ops[number - 1]].name);
    return name;
}

/* Whether some suite could have such a subfolder, and this one has not. */
static bool is_of_another_suite(const struct suite_folders *folders, const char *name)
{
    char *rest;
    refops_op op;
    const int64_t number = strtoll(name, &rest, 10);
    if (!isdigit((unsigned char)*name) || number < 1 || rest - name < 4 || *rest != '-' ||
        case_find_op(rest + 1, &op, NULL) != REFOPS_OK)
        return false;
    return number > (int64_t)folders->count ||
           strcmp(name, suite_folder_name(folders, number).text) != 0;
}

/* `attic` is empty until the first call makes it. */
static refops_status retire(const char *parent, const char *path, const char *name,
                            char attic[CASE_PATH_SIZE], refops_error *error)
{
    char target[CASE_PATH_SIZE];
    refops_status status = REFOPS_OK;
    if (!*attic) {
        status = cli_folder_path(attic, parent, ".old-XXXXXX", error);
        if (status == REFOPS_OK && !mkdtemp(attic))
            status = file_error(parent, error);
    }
    if (status == REFOPS_OK)
        status = cli_folder_path(target, attic, name, error);
    if (status == REFOPS_OK && rename(path, target) != 0 && errno != ENOENT) /* another shard */
        status = file_error(path, error);
    return status;
}

refops_status suite_folders_retire_others(const struct suite_folders *folders, const char *parent,
                                          refops_error *error)
{
    DIR *listing = opendir(parent);
    if (!listing)
        return errno == ENOENT ? REFOPS_OK : file_error(parent, error);
    char attic[CASE_PATH_SIZE] = "", path[CASE_PATH_SIZE];
    int64_t moved = 0;
    refops_status status = REFOPS_OK;
    for (const struct dirent *entry; status == REFOPS_OK && (entry = readdir(listing));) {
        if (!is_of_another_suite(folders, entry->d_name) ||
            cli_folder_path(path, parent, entry->d_name, NULL) != REFOPS_OK ||
            !folder_has_record(path))
            continue;
        status = retire(parent, path, entry->d_name, attic, error);
        moved += status == REFOPS_OK;
    }
    closedir(listing);
    if (moved)
        printf("moved %" PRId64 " folder%s of an earlier suite to %s\n", moved,
               moved == 1 ? "" : "s", attic);
    return status;
}
