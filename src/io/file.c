#include "io/file.h"

#include "core/integer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Some systems refuse a larger read or write. */
enum { LARGEST_TRANSFER = 1 << 30 };

refops_status file_error(const char *path, refops_error *error)
{
    char reason[128] = "";
    strerror_r(errno, reason, sizeof reason);
    return error_set(error, REFOPS_IO_ERROR, "%s: %s", path, reason);
}

refops_status file_open(const char *path, int *descriptor, int64_t *size, refops_error *error)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return file_error(path, error);
    if (!S_ISREG(facts.st_mode))
        return bad_input(error, "%s: this is %s; a regular file is needed", path,
                         S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or a device");
    *size = facts.st_size;
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return *descriptor < 0 ? file_error(path, error) : REFOPS_OK;
}

bool file_read_at(int descriptor, void *data, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t moved = pread(descriptor, (char *)data + done,
                                    (size_t)min64(bytes - done, LARGEST_TRANSFER), offset + done);
        if (moved == 0)
            errno = EIO; /* the file has shrunk */
        if (moved <= 0 && errno != EINTR)
            return false;
        done += max64(moved, 0);
    }
    return true;
}

bool file_write(int descriptor, const void *data, int64_t bytes)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t moved = write(descriptor, (const char *)data + done,
                                    (size_t)min64(bytes - done, LARGEST_TRANSFER));
        if (moved < 0 && errno != EINTR)
            return false;
        done += max64(moved, 0);
    }
    return true;
}

/* Each step is a bijection of the state, so a change to one word always changes the hash. Stored
 * folders hold these hashes: the function cannot change. */
static uint64_t absorb(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ (state >> 29);
}

static uint64_t little_endian_word(const unsigned char *b)
{
    return b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
           (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
           (uint64_t)b[7] << 56;
}

bool file_fingerprint(const char *path, struct fingerprint *fingerprint)
{
    enum { STRIPE = 32, CHUNK = 32768 };
    int descriptor = -1;
    if (file_open(path, &descriptor, &fingerprint->size, NULL) != REFOPS_OK)
        return false;

    uint64_t a = 1, b = 2, c = 3, d = 4; /* independent lanes keep the multiplier busy */
    unsigned char chunk[CHUNK + STRIPE];
    bool whole = true;
    for (int64_t offset = 0; offset < fingerprint->size; offset += CHUNK) {
        const int64_t bytes = min64(fingerprint->size - offset, CHUNK);
        whole = file_read_at(descriptor, chunk, bytes, offset);
        if (!whole)
            break;
        memset(chunk + bytes, 0, STRIPE);
        for (const unsigned char *stripe = chunk; stripe < chunk + bytes; stripe += STRIPE) {
            a = absorb(a, little_endian_word(stripe));
            b = absorb(b, little_endian_word(stripe + 8));
            c = absorb(c, little_endian_word(stripe + 16));
            d = absorb(d, little_endian_word(stripe + 24));
        }
    }
    close(descriptor);
    fingerprint->hash = absorb(absorb(absorb(absorb(0, a), b), c), d);
    return whole;
}
