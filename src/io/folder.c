#include "io/folder.h"

#include "io/file.h"
#include "io/tensor_file.h"
#include "support/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char STAGING[] = ".refops-staging";

/* Its heading, then one line for each file: hash, size and name. */
static const char RECORD[] = ".refops-files";
static const char RECORD_HEADING[] = "# Written by refops, which replaces only these files";

enum { MAX_FILES = 48, NAME_SIZE = 64, FOLDER_PATH_SIZE = 2048 };
static const double SECONDS_PER_BYTE = 0.4e-9;

struct entry {
    char name[NAME_SIZE];
    struct fingerprint fingerprint;
    bool staged;        /* false where the user's equal file stays */
    struct stat found;  /* what had the name when it was added; zero if nothing */
    struct view tensor; /* that is still to be written, if present */
    bool foreseen;      /* the tensor's fingerprint came from memory */
    refops_error error; /* of writing the tensor */
};

struct folder {
    char path[FOLDER_PATH_SIZE];
    int descriptor, staging; /* -1 while not open */
    bool created;
    struct entry recorded[MAX_FILES], added[MAX_FILES];
    int recorded_count, added_count;
};

struct path {
    char text[FOLDER_PATH_SIZE + 2 * NAME_SIZE];
};

static struct path final_path(const struct folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%.63s", folder->path, name);
    return path;
}

static struct path staged_path(const struct folder *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s/%.63s", folder->path, STAGING, name);
    return path;
}

static refops_status make_folders(struct folder *folder, refops_error *error)
{
    for (char *slash = folder->path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder->path, 0777); /* a failure that matters shows below */
        *slash = '/';
    }
    folder->created = mkdir(folder->path, 0777) == 0;
    if (folder->created || errno == EEXIST)
        folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return file_error(folder->path, error);
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, REFOPS_IO_ERROR, "%s: another refops is writing this folder",
                         folder->path);
    return REFOPS_OK;
}

/* A run that was killed may have left files there. */
static refops_status open_staging(struct folder *folder, refops_error *error)
{
    const bool fresh = mkdirat(folder->descriptor, STAGING, 0777) == 0;
    if (!fresh && errno != EEXIST)
        return file_error(folder->path, error);
    folder->staging =
        openat(folder->descriptor, STAGING, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->staging < 0)
        return file_error(final_path(folder, STAGING).text, error);
    DIR *leftovers = fresh ? NULL : opendir(final_path(folder, STAGING).text);
    if (leftovers) {
        for (const struct dirent *file; (file = readdir(leftovers));)
            unlinkat(folder->staging, file->d_name, 0);
        closedir(leftovers);
    }
    return REFOPS_OK;
}

static bool parse_entry(const char *line, struct entry *entry)
{
    char *rest = NULL;
    entry->fingerprint.hash = strtoull(line, &rest, 16);
    entry->fingerprint.size = strtoll(rest, &rest, 10);
    return sscanf(rest, "%63s", entry->name) == 1 && !strchr(entry->name, '/');
}

static refops_status read_record(struct folder *folder, refops_error *error)
{
    const struct path path = final_path(folder, RECORD);
    FILE *record = fopen(path.text, "r");
    if (!record)
        return errno == ENOENT ? REFOPS_OK : file_error(path.text, error);
    char line[256];
    const bool ours = fgets(line, sizeof line, record) &&
                      strncmp(line, RECORD_HEADING, strlen(RECORD_HEADING)) == 0;
    while (ours && folder->recorded_count < MAX_FILES && fgets(line, sizeof line, record))
        folder->recorded_count += parse_entry(line, &folder->recorded[folder->recorded_count]);
    fclose(record);
    return ours ? REFOPS_OK : bad_input(error, "%s is damaged. Choose another folder", path.text);
}

refops_status folder_open(struct folder **folder, const char *path, refops_error *error)
{
    *folder = NULL;
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    if (length == 0 || length >= FOLDER_PATH_SIZE)
        return bad_input(error, "the folder's name must have 1 to %d bytes", FOLDER_PATH_SIZE - 1);
    struct folder *opened = calloc(1, sizeof *opened);
    if (!opened)
        return no_memory(error, "a folder");
    snprintf(opened->path, sizeof opened->path, "%.*s", (int)length, path);
    opened->descriptor = opened->staging = -1;
    *folder = opened;

    refops_status status = make_folders(opened, error);
    if (status == REFOPS_OK)
        status = read_record(opened, error);
    return status == REFOPS_OK ? open_staging(opened, error) : status;
}

static bool same_fingerprint(struct fingerprint a, struct fingerprint b)
{
    return a.size == b.size && a.hash == b.hash;
}

static struct stat look_at(const struct folder *folder, const char *name)
{
    struct stat found;
    if (fstatat(folder->descriptor, name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        memset(&found, 0, sizeof found);
    return found;
}

/* Whether the file is still as refops wrote it. */
static bool is_ours(const struct folder *folder, const char *name)
{
    struct fingerprint actual;
    for (int i = 0; i < folder->recorded_count; i++)
        if (strcmp(folder->recorded[i].name, name) == 0)
            return S_ISREG(look_at(folder, name).st_mode) &&
                   file_fingerprint(final_path(folder, name).text, &actual) &&
                   same_fingerprint(actual, folder->recorded[i].fingerprint);
    return false;
}

static bool read_record_of(struct folder *folder, const char *path)
{
    return snprintf(folder->path, sizeof folder->path, "%s", path) < FOLDER_PATH_SIZE &&
           read_record(folder, NULL) == REFOPS_OK && folder->recorded_count > 0;
}

bool folder_has_record(const char *path)
{
    struct folder *folder = calloc(1, sizeof *folder);
    const bool found = folder && read_record_of(folder, path);
    free(folder);
    return found;
}

bool folder_file_has_changed(const char *path, const char *file)
{
    struct folder *folder = calloc(1, sizeof *folder);
    const int count = folder && read_record_of(folder, path) ? folder->recorded_count : 0;
    bool changed = false;
    struct fingerprint actual;
    for (int i = 0; i < count; i++)
        if (file_is_same(file, final_path(folder, folder->recorded[i].name).text))
            changed |= file_fingerprint(file, &actual) &&
                       !same_fingerprint(actual, folder->recorded[i].fingerprint);
    free(folder);
    return changed;
}

static refops_status in_the_way(const struct folder *folder, const char *name, refops_error *error)
{
    return bad_input(error,
                     "%s is in the way: refops did not write it, or it was changed since. "
                     "Move it, or choose another folder",
                     final_path(folder, name).text);
}

/* Starts an entry. *foreign says whether someone else's file has the name. */
static refops_status claim(struct folder *folder, const char *name, struct entry **entry,
                           bool *foreign, refops_error *error)
{
    if (folder->added_count == MAX_FILES || strlen(name) >= NAME_SIZE)
        return error_set(error, REFOPS_TOO_LARGE, "%s: no room for %s", folder->path, name);
    *entry = &folder->added[folder->added_count];
    **entry = (struct entry){.found = look_at(folder, name)};
    memcpy((*entry)->name, name, strlen(name));
    folder->added_count++;
    *foreign = (*entry)->found.st_mode != 0 && !is_ours(folder, name);
    return REFOPS_OK;
}

static refops_status stage(const struct folder *folder, struct entry *entry, folder_writer *write,
                           const void *contents, refops_error *error)
{
    const struct path path = staged_path(folder, entry->name);
    refops_status status = write(path.text, contents, error);
    if (status == REFOPS_OK && !file_fingerprint(path.text, &entry->fingerprint))
        status = file_error(path.text, error);
    if (status != REFOPS_OK)
        error_prefix(error, "nothing was written");
    entry->staged = status == REFOPS_OK;
    return status;
}

refops_status folder_add(struct folder *folder, const char *name, folder_writer *write,
                         const void *contents, refops_error *error)
{
    struct entry *entry = NULL;
    bool foreign = false;
    refops_status status = claim(folder, name, &entry, &foreign, error);
    if (status == REFOPS_OK)
        status = stage(folder, entry, write, contents, error);
    if (status != REFOPS_OK || !foreign)
        return status;

    struct fingerprint theirs;
    entry->staged = false;
    if (file_fingerprint(final_path(folder, name).text, &theirs) &&
        same_fingerprint(theirs, entry->fingerprint))
        return REFOPS_OK;
    return in_the_way(folder, name, error);
}

static refops_status write_text(const char *path, const void *text, refops_error *error)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return file_error(path, error);
    fputs(text, file);
    return file_close_written(file, path, error);
}

refops_status folder_add_text(struct folder *folder, const char *name, const char *text,
                              refops_error *error)
{
    return folder_add(folder, name, write_text, text, error);
}

static bool holds_tensor(const char *path, const struct view *view)
{
    struct tensor_file file;
    struct buffer buffer;
    if (!view_is_dense(view) || tensor_file_inspect_npy(&file, path, NULL) != REFOPS_OK ||
        !shape_equal(&file.shape, &view->stored) ||
        tensor_file_load(&file, view->type, true, &buffer, NULL) != REFOPS_OK)
        return false;
    const bool same = memcmp(buffer.data, view->data, (size_t)view_dense_bytes(view)) == 0;
    buffer_free(&buffer);
    return same;
}

refops_status folder_add_npy(struct folder *folder, const char *name, const struct view *view,
                             refops_error *error)
{
    struct entry *entry = NULL;
    bool foreign = false;
    const refops_status status = claim(folder, name, &entry, &foreign, error);
    if (status != REFOPS_OK)
        return status;
    if (!foreign)
        entry->tensor = *view;
    else if (!holds_tensor(final_path(folder, name).text, view))
        return in_the_way(folder, name, error);
    return REFOPS_OK;
}

/* The entries whose tensors are written together, on threads. */
struct batch {
    const struct folder *folder;
    struct entry *entries[MAX_FILES];
    int count;
};

static int larger_first(const void *a, const void *b)
{
    const int64_t a_bytes = view_dense_bytes(&(*(struct entry *const *)a)->tensor);
    const int64_t b_bytes = view_dense_bytes(&(*(struct entry *const *)b)->tensor);
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

static void write_or_hash(void *context, int worker, int64_t task)
{
    (void)worker;
    const struct batch *batch = context;
    struct entry *entry = batch->entries[task % batch->count];
    if (task < batch->count)
        tensor_file_write_npy(staged_path(batch->folder, entry->name).text, &entry->tensor,
                              &entry->error);
    else
        entry->foreseen = tensor_file_foresee_npy(&entry->tensor, &entry->fingerprint);
}

static refops_status stage_tensors(struct folder *folder, int threads, refops_error *error)
{
    struct batch batch = {.folder = folder};
    double bytes = 0;
    for (int i = 0; i < folder->added_count; i++) {
        struct entry *entry = &folder->added[i];
        if (!view_present(&entry->tensor))
            continue;
        entry->staged = true;
        batch.entries[batch.count++] = entry;
        bytes += (double)view_dense_bytes(&entry->tensor);
    }
    /* Neither a file's writing nor its fingerprint can be shared, so the longest start first. */
    qsort((void *)batch.entries, (size_t)batch.count, sizeof(struct entry *), larger_first);
    const int workers = parallel_workers(threads, bytes * SECONDS_PER_BYTE);
    parallel_run(&(struct job){2 * (int64_t)batch.count, workers, write_or_hash, &batch, NULL});

    for (int i = 0; i < batch.count; i++) {
        struct entry *entry = batch.entries[i];
        const struct path path = staged_path(folder, entry->name);
        if (entry->error.status == REFOPS_OK && !entry->foreseen &&
            !file_fingerprint(path.text, &entry->fingerprint))
            file_error(path.text, &entry->error);
        if (entry->error.status != REFOPS_OK)
            return error_set(error, entry->error.status, "nothing was written: %s",
                             entry->error.message);
    }
    return REFOPS_OK;
}

static refops_status stage_record(const struct folder *folder, refops_error *error)
{
    const struct path path = staged_path(folder, RECORD);
    FILE *record = fopen(path.text, "w");
    if (!record)
        return file_error(path.text, error);
    fprintf(record, "%s\n", RECORD_HEADING);
    for (const struct entry *entry = folder->added; entry < folder->added + folder->added_count;
         entry++)
        if (entry->staged)
            fprintf(record, "%016" PRIx64 " %" PRId64 " %s\n", entry->fingerprint.hash,
                    entry->fingerprint.size, entry->name);
    return file_close_written(record, path.text, error);
}

static bool was_added(const struct folder *folder, const char *name)
{
    for (int i = 0; i < folder->added_count; i++)
        if (strcmp(folder->added[i].name, name) == 0)
            return true;
    return false;
}

/* Computing may have taken long enough for someone to save a file under one of our names. */
static refops_status check_untouched(const struct folder *folder, refops_error *error)
{
    for (int i = 0; i < folder->added_count; i++) {
        const struct stat *then = &folder->added[i].found;
        const struct stat now = look_at(folder, folder->added[i].name);
        if (now.st_ino != then->st_ino || now.st_size != then->st_size ||
            now.st_mtime != then->st_mtime)
            return in_the_way(folder, folder->added[i].name, error);
    }
    return REFOPS_OK;
}

static refops_status remove_old_files(const struct folder *folder, refops_error *error)
{
    for (int i = 0; i < folder->added_count; i++) {
        const struct entry *entry = &folder->added[i];
        if (entry->staged && entry->found.st_mode && unlinkat(folder->descriptor, entry->name, 0))
            return file_error(final_path(folder, entry->name).text, error);
    }
    for (int i = 0; i < folder->recorded_count; i++) {
        const char *name = folder->recorded[i].name;
        if (!was_added(folder, name) && is_ours(folder, name) &&
            unlinkat(folder->descriptor, name, 0))
            return file_error(final_path(folder, name).text, error);
    }
    return REFOPS_OK;
}

static refops_status move_into_place(const struct folder *folder, const char *name,
                                     refops_error *error)
{
    if (renameat(folder->staging, name, folder->descriptor, name) != 0)
        return file_error(final_path(folder, name).text, error);
    return REFOPS_OK;
}

/* Everything is written before anything is removed, and at every step each of our files in the
 * folder is on its record. */
refops_status folder_commit(struct folder *folder, int threads, refops_error *error)
{
    refops_status status = stage_tensors(folder, threads, error);
    if (status == REFOPS_OK)
        status = check_untouched(folder, error);
    if (status == REFOPS_OK)
        status = stage_record(folder, error);
    if (status == REFOPS_OK)
        status = remove_old_files(folder, error);
    if (status == REFOPS_OK)
        status = move_into_place(folder, RECORD, error);
    for (int i = folder->added_count - 1; status == REFOPS_OK && i >= 0; i--)
        if (folder->added[i].staged)
            status = move_into_place(folder, folder->added[i].name, error);
    return status;
}

void folder_abandon(const struct folder *folder)
{
    if (folder->staging >= 0) {
        for (int i = 0; i < folder->added_count; i++)
            unlinkat(folder->staging, folder->added[i].name, 0);
        unlinkat(folder->staging, RECORD, 0);
        unlinkat(folder->descriptor, STAGING, AT_REMOVEDIR);
    }
    if (folder->created)
        rmdir(folder->path); /* which leaves one that holds anything */
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    folder_abandon(folder);
    if (folder->staging >= 0)
        close(folder->staging);
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    free(folder);
}
