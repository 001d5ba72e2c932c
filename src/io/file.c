#include "io/file.h"

#include "core/integer.h"
#include "io/archive.h"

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

static bool is_one_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && !S_ISCHR(a->st_mode);
}

bool file_is_same(const char *path, const char *other)
{
    const struct archive_name ours = archive_name_of(path), theirs = archive_name_of(other);
    struct stat a, b;
    return !archive_members_differ(&ours, &theirs) && stat(ours.path, &a) == 0 &&
           stat(theirs.path, &b) == 0 && is_one_file(&a, &b);
}

bool file_is_open_as(const char *path, int descriptor)
{
    struct stat a, b;
    return stat(path, &a) == 0 && fstat(descriptor, &b) == 0 && is_one_file(&a, &b);
}

void file_fill_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY); /* it gets the lowest free number */
}

refops_status file_close_written(FILE *file, const char *path, refops_error *error)
{
    const refops_status status = ferror(file) ? file_error(path, error) : REFOPS_OK;
    return fclose(file) != 0 && status == REFOPS_OK ? file_error(path, error) : status;
}

/* Each step is a bijection of the state, so a change to one word always changes the hash. Stored
 * folders hold these hashes: the function cannot change. */
static uint64_t absorb(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ (state >> 29);
}

static inline uint64_t little_endian_word(const unsigned char *b)
{
    return b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
           (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
           (uint64_t)b[7] << 56;
}

enum { STRIPE = 32 };

/* Independent lanes keep the multiplier busy. */
struct lanes {
    uint64_t a, b, c, d;
};

static const struct lanes FIRST_LANES = {1, 2, 3, 4};

static struct lanes absorb_stripes(struct lanes lanes, const unsigned char *data, int64_t stripes)
{
    for (; stripes > 0; stripes--, data += STRIPE) {
        lanes.a = absorb(lanes.a, little_endian_word(data));
        lanes.b = absorb(lanes.b, little_endian_word(data + 8));
        lanes.c = absorb(lanes.c, little_endian_word(data + 16));
        lanes.d = absorb(lanes.d, little_endian_word(data + 24));
    }
    return lanes;
}

/* A last, short stripe is filled with zeros. */
static struct lanes absorb_bytes(struct lanes lanes, const unsigned char *data, int64_t bytes)
{
    unsigned char last[STRIPE] = {0};
    memcpy(last, data + bytes / STRIPE * STRIPE, (size_t)(bytes % STRIPE));
    return absorb_stripes(absorb_stripes(lanes, data, bytes / STRIPE), last, bytes % STRIPE != 0);
}

static uint64_t hash_of(struct lanes lanes)
{
    return absorb(absorb(absorb(absorb(0, lanes.a), lanes.b), lanes.c), lanes.d);
}

struct fingerprint memory_fingerprint(const void *head, int64_t head_bytes, const void *body,
                                      int64_t body_bytes)
{
    const struct lanes lanes = absorb_bytes(FIRST_LANES, head, head_bytes);
    return (struct fingerprint){head_bytes + body_bytes,
                                hash_of(absorb_bytes(lanes, body, body_bytes))};
}

bool file_fingerprint(const char *path, struct fingerprint *fingerprint)
{
    enum { CHUNK = 32768 };
    int descriptor = -1;
    if (file_open(path, &descriptor, &fingerprint->size, NULL) != REFOPS_OK)
        return false;

    struct lanes lanes = FIRST_LANES;
    unsigned char chunk[CHUNK];
    bool whole = true;
    for (int64_t offset = 0; offset < fingerprint->size && whole; offset += CHUNK) {
        const int64_t bytes = min64(fingerprint->size - offset, CHUNK);
        whole = file_read_at(descriptor, chunk, bytes, offset);
        if (whole)
            lanes = absorb_bytes(lanes, chunk, bytes);
    }
    close(descriptor);
    fingerprint->hash = hash_of(lanes);
    return whole;
}
