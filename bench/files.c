#include "files.h"

#include "core/integer.h"
#include "io/file.h"
#include "support/parallel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct files {
    const char *folder;
    char **sizes;
};

static void write_one(void *context, int worker, int64_t task)
{
    static char zeros[512 << 10];
    const struct files *files = context;
    (void)worker;
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", files->folder, (int)task);
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    bool written = descriptor >= 0;
    for (int64_t left = strtoll(files->sizes[task], NULL, 10); written && left > 0;
         left -= (int64_t)sizeof zeros)
        written = file_write(descriptor, zeros, min64(left, sizeof zeros));
    if (!written || close(descriptor) != 0) {
        perror(path);
        _exit(EXIT_FAILURE);
    }
}

void write_files(int threads, const char *folder, char **sizes, int count)
{
    parallel_run(&(struct job){count, parallel_workers(threads, 1), write_one,
                               &(struct files){folder, sizes}, NULL});
}
