/* Any bytes are either refused with a message, or read as each dtype; and what was read survives
 * being written and read again. */
#include "io/tensor_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static char input_path[] = "/tmp/refops-fuzz-XXXXXX", copy_path[] = "/tmp/refops-fuzz-XXXXXX";
static int input = -1;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void remove_files(void)
{
    unlink(input_path);
    unlink(copy_path);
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
    unlink(copy_path);
    require(tensor_file_write_npy(copy_path, &view, NULL) == REFOPS_OK);
    require(tensor_file_inspect_npy(&copy, copy_path, NULL) == REFOPS_OK);
    require(shape_equal(&copy.shape, shape));
    require(tensor_file_load(&copy, type, false, &again, NULL) == REFOPS_OK);
    require(memcmp(again.data, data, (size_t)view_dense_bytes(&view)) == 0);
    buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Here the sanitizer sees a read past the end, and most inputs are spared the file system. */
    struct tensor_file file;
    refops_error error = {0};
    if (npy_parse_header((const char *)bytes, size, &file, &error) != REFOPS_OK) {
        require(error.message[0]);
        return 0;
    }

    if (input < 0) {
        input = mkstemp(input_path);
        require(input >= 0 && close(mkstemp(copy_path)) == 0 && atexit(remove_files) == 0);
    }
    require(lseek(input, 0, SEEK_SET) == 0 && file_write(input, bytes, (int64_t)size) &&
            ftruncate(input, (off_t)size) == 0);
    if (tensor_file_inspect_npy(&file, input_path, &error) != REFOPS_OK)
        return 0;
    for (refops_dtype id = REFOPS_F32; id <= (refops_dtype)DTYPE_LAST; id++) {
        const char *refusal = dtype_is_packed(dtype_of(id)) ? "is not a value of" : "not exactly";
        struct buffer buffer;
        if (tensor_file_load(&file, dtype_of(id), size % 2, &buffer, &error) == REFOPS_OK)
            check_round_trip(&file.shape, dtype_of(id), buffer.data);
        else
            require(dtype_of(id) != file.type && strstr(error.message, refusal));
        buffer_free(&buffer);
    }
    return 0;
}
