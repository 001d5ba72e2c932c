/* Any bytes, as a .npy file or an archive, are either refused with a message, or read as each
 * dtype; and what was read survives being written and read again. */
#include "io/tensor_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* One file under three names. Each archive is asked for its array x. */
enum { NPY, NPZ, SAFETENSORS, COPY, NAME_COUNT };
static const char *const NAMES[] = {"in.npy", "in.npz", "in.safetensors", "copy.npy"};
static char folder[] = "/tmp/refops-fuzz-XXXXXX", paths[NAME_COUNT][64];
static int input = -1;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void remove_files(void)
{
    for (int name = 0; name < NAME_COUNT; name++)
        unlink(paths[name]);
    rmdir(folder);
}

static void make_files(void)
{
    require(mkdtemp(folder) && atexit(remove_files) == 0);
    for (int name = 0; name < NAME_COUNT; name++)
        snprintf(paths[name], sizeof paths[name], "%s/%s", folder, NAMES[name]);
    input = open(paths[NPY], O_WRONLY | O_CREAT, 0600);
    require(input >= 0 && link(paths[NPY], paths[NPZ]) == 0 &&
            link(paths[NPY], paths[SAFETENSORS]) == 0);
}

static void check_round_trip(const struct shape *shape, const struct dtype *type, void *data)
{
    refops_tensor tensor = {.data = data, .dtype = type->id, .rank = shape->rank};
    memcpy(tensor.shape, shape->size, sizeof tensor.shape);
    struct view view;
    struct tensor_file copy;
    struct buffer again;
    if (view_of_array(&view, ROLE_A, &tensor, NULL) != REFOPS_OK)
        return; /* it has no elements */
    unlink(paths[COPY]);
    require(tensor_file_write_npy(paths[COPY], &view, NULL) == REFOPS_OK);
    require(tensor_file_inspect_npy(&copy, paths[COPY], NULL) == REFOPS_OK);
    require(shape_equal(&copy.shape, shape));
    require(tensor_file_load(&copy, type, false, &again, NULL) == REFOPS_OK);
    require(memcmp(again.data, data, (size_t)view_dense_bytes(&view)) == 0);
    buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Here the sanitizer sees a read past the end, and most inputs are spared the file system. */
    struct tensor_file file = {0};
    refops_error error = {0};
    int format = NPY;
    if (npy_parse_header((const char *)bytes, size, &file, &error) != REFOPS_OK) {
        require(error.message[0]);
        if (size < 9 || (bytes[0] != 'P' && bytes[8] != '{'))
            return 0;
        format = bytes[8] == '{' ? SAFETENSORS : NPZ;
    }

    if (input < 0)
        make_files();
    require(lseek(input, 0, SEEK_SET) == 0 && file_write(input, bytes, (int64_t)size) &&
            ftruncate(input, (off_t)size) == 0);
    char name[sizeof paths];
    snprintf(name, sizeof name, "%s%s", paths[format], format == NPY ? "" : ":x");
    if (tensor_file_inspect_npy(&file, name, &error) != REFOPS_OK) {
        require(strstr(error.message, name));
        return 0;
    }
    for (refops_dtype id = REFOPS_F32; id <= (refops_dtype)DTYPE_LAST; id++) {
        const char *refusal = dtype_is_packed(dtype_of(id)) ? "is not a value of" : "not exactly";
        struct buffer buffer;
        if (tensor_file_load(&file, dtype_of(id), size % 2, &buffer, &error) == REFOPS_OK)
            check_round_trip(&file.shape, dtype_of(id), buffer.data);
        else if (!file.deflated.bytes || !strstr(error.message, "damaged"))
            require(dtype_of(id) != file.type && strstr(error.message, refusal));
        buffer_free(&buffer);
    }
    return 0;
}
