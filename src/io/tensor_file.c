#include "io/tensor_file.h"

#include "core/integer.h"
#include "io/convert.h"
#include "io/npz.h"
#include "io/safetensors.h"
#include "support/memory.h"
#include "support/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const bool HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

/* Elements that pass through the cache at a time when a file cannot be moved as it stands. */
enum { CHUNK = 4096, WIDEST_ELEMENT = 8 };

static int64_t data_bytes(const struct tensor_file *file)
{
    return dtype_array_bytes(file->type, shape_count(&file->shape));
}

static refops_status check_npy_size(const struct tensor_file *file, int64_t size,
                                    refops_error *error)
{
    const int64_t present = size - file->data_offset;
    if (shape_count(&file->shape) > MAX_ELEMENTS)
        return error_set(error, REFOPS_TOO_LARGE,
                         "the shape %s is past the limit of 2^48 elements in a tensor",
                         shape_text(&file->shape).text);
    if (present == data_bytes(file))
        return REFOPS_OK;
    return bad_input(error, "%s: %s of %s needs %" PRId64 " bytes of data, and there are %" PRId64,
                     present < data_bytes(file)
                         ? "the file is truncated"
                         : "the file is too long (were several arrays saved to it?)",
                     shape_text(&file->shape).text, file->type->name, data_bytes(file), present);
}

static refops_status read_start(const char *path, char start[NPY_MAX_HEADER], int64_t *size,
                                refops_error *error)
{
    int descriptor = -1;
    refops_status status = file_open(path, &descriptor, size, error);
    if (status != REFOPS_OK)
        return status;
    if (!file_read_at(descriptor, start, min64(*size, NPY_MAX_HEADER), 0))
        status = file_error(path, error);
    close(descriptor);
    return status;
}

static refops_status inspect_member(struct tensor_file *file, const struct archive_name *name,
                                    refops_error *error)
{
    int descriptor = -1;
    int64_t size = 0, data_end = 0;
    refops_status status = file_open(name->path, &descriptor, &size, error);
    if (status != REFOPS_OK)
        return status;
    struct member_search search = {.name = name};
    status = name->format == ARCHIVE_NPZ
                 ? npz_find(descriptor, size, &search, file, &data_end, error)
                 : safetensors_find(descriptor, size, &search, file, &data_end, error);
    close(descriptor);
    file->file_bytes = size;
    if (status == REFOPS_OK)
        status = check_npy_size(file, data_end, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", file->path);
    return status;
}

refops_status tensor_file_inspect_npy(struct tensor_file *file, const char *path,
                                      refops_error *error)
{
    char start[NPY_MAX_HEADER];
    int64_t size = 0;
    *file = (struct tensor_file){.path = path};
    const struct archive_name name = archive_name_of(path);
    if (name.format != ARCHIVE_NONE)
        return inspect_member(file, &name, error);
    refops_status status = read_start(path, start, &size, error);
    if (status != REFOPS_OK)
        return status;
    status = npy_parse_header(start, (size_t)min64(size, NPY_MAX_HEADER), file, error);
    file->file_bytes = size;
    if (status == REFOPS_OK)
        status = check_npy_size(file, size, error);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", path);
    return status;
}

refops_status tensor_file_inspect_raw(struct tensor_file *file, const char *path,
                                      const struct dtype *type, const struct shape *shape,
                                      refops_error *error)
{
    char start[NPY_MAX_HEADER];
    int64_t size = 0;
    *file = (struct tensor_file){.path = path, .type = type, .shape = *shape};
    const refops_status status = read_start(path, start, &size, error);
    file->file_bytes = size;
    if (status != REFOPS_OK || size == data_bytes(file))
        return status;

    struct tensor_file as_npy;
    if (npy_parse_header(start, (size_t)min64(size, NPY_MAX_HEADER), &as_npy, NULL) == REFOPS_OK)
        return bad_input(error, "%s: this is a .npy file, not raw bytes. Give it that extension",
                         path);
    return bad_input(error,
                     "%s: %s of %s needs %" PRId64 " bytes%s, and the file has %" PRId64
                     ". Check the shape and the dtype",
                     path, shape_text(shape).text, type->name, data_bytes(file),
                     dtype_is_packed(type) ? ", with two elements in each" : "", size);
}

static void swap_bytes(char *elements, int64_t count, int bytes)
{
    for (char *element = elements; element < elements + count * bytes; element += bytes)
        for (int low = 0, high = bytes - 1; low < high; low++, high--) {
            const char kept = element[low];
            element[low] = element[high];
            element[high] = kept;
        }
}

/* Visits the elements of a strided array in row-major order. */
struct walk {
    struct shape shape;
    int64_t stride[REFOPS_MAX_RANK], at[REFOPS_MAX_RANK];
    int64_t offset;
};

static void walk_on(struct walk *walk)
{
    for (int axis = walk->shape.rank - 1; axis >= 0; axis--) {
        walk->offset += walk->stride[axis];
        if (++walk->at[axis] < walk->shape.size[axis])
            return;
        walk->offset -= walk->stride[axis] * walk->shape.size[axis];
        walk->at[axis] = 0;
    }
}

/* A Fortran-order file is the row-major array with its axes reversed. */
static struct walk fortran_walk(const struct shape *shape)
{
    struct walk walk = {.shape.rank = shape->rank};
    int64_t stride = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        walk.shape.size[axis] = shape->size[shape->rank - 1 - axis];
        walk.stride[axis] = stride;
        stride *= walk.shape.size[axis];
    }
    return walk;
}

static refops_status misfit(const struct tensor_file *file, const struct dtype *type,
                            const void *element, int64_t position, refops_error *error)
{
    char place[sizeof(struct shape_text)] = "";
    int64_t at[REFOPS_MAX_RANK];
    const struct walk reversed = fortran_walk(&file->shape);
    shape_unravel(file->fortran_order ? &reversed.shape : &file->shape, position, at);
    for (int axis = 0; axis < file->shape.rank; axis++)
        text_append(place, sizeof place, "%s%" PRId64, axis ? "," : "",
                    at[file->fortran_order ? file->shape.rank - 1 - axis : axis]);
    if (dtype_is_packed(type))
        return bad_input(error,
                         "%s: its element [%s], %s, is not a value of %s, which runs from %.0f to "
                         "%.0f. A .npy holds one to a byte; give packed bytes as FILE.bin:SHAPE",
                         file->path, place, element_text(file->type, element).text, type->name,
                         type->lowest, type->highest);
    return bad_input(error,
                     "%s: the file is %s, and its element [%s], %s, is not exactly a value of %s. "
                     "Save the very values that the kernel read or wrote, for example with "
                     "astype(%s)",
                     file->path, file->type->name, place, element_text(file->type, element).text,
                     type->name, type->python_name ? type->python_name : type->name);
}

/* An array's data, from its start to its end. */
struct reader {
    const struct tensor_file *file;
    int descriptor;
    int64_t done;
    struct inflater *inflater; /* NULL unless it is compressed */
};

static refops_status read_next(struct reader *reader, char *data, int64_t bytes,
                               refops_error *error)
{
    const struct tensor_file *file = reader->file;
    const int64_t first = reader->done;
    reader->done += bytes;
    if (!reader->inflater)
        return file_read_at(reader->descriptor, data, bytes, file->data_offset + first)
                   ? REFOPS_OK
                   : file_error(file->path, error);
    if ((first == 0 && !inflater_read(reader->inflater, NULL, file->data_offset)) ||
        !inflater_read(reader->inflater, data, bytes) ||
        (reader->done == data_bytes(file) && !inflater_has_read_all(reader->inflater)))
        return bad_input(error, "%s: the compressed data is damaged", file->path);
    return REFOPS_OK;
}

static refops_status read_converted(struct reader *reader, const struct dtype *type, char *data,
                                    refops_error *error)
{
    const struct tensor_file *file = reader->file;
    char stored[CHUNK * WIDEST_ELEMENT], converted[CHUNK * WIDEST_ELEMENT];
    const int64_t total = shape_count(&file->shape), width = file->type->bytes;
    struct walk walk = fortran_walk(&file->shape);
    for (int64_t first = 0; first < total; first += CHUNK) {
        const int64_t count = min64(total - first, CHUNK);
        const refops_status status = read_next(reader, stored, count * width, error);
        if (status != REFOPS_OK)
            return status;
        if (file->big_endian != HOST_IS_BIG_ENDIAN)
            swap_bytes(stored, count, file->type->bytes);

        const bool packs = dtype_is_packed(type);
        char *target = file->fortran_order || packs ? converted : data + first * type->bytes;
        const int64_t done = convert_exactly(file->type, stored, type, target, count);
        if (done < count)
            return misfit(file, type, stored + done * width, first + done, error);
        for (int64_t i = 0; packs && i < count; i++, walk_on(&walk))
            dtype_store_at(type, data, file->fortran_order ? walk.offset : first + i,
                           dtype_load(type, converted + i));
        for (int64_t i = 0; !packs && file->fortran_order && i < count; i++, walk_on(&walk))
            memcpy(data + walk.offset * type->bytes, converted + i * type->bytes,
                   (size_t)type->bytes);
    }
    return REFOPS_OK;
}

static bool needs_no_conversion(const struct tensor_file *file, const struct dtype *type)
{
    return convert_is_copy(file->type, type) && (!file->fortran_order || file->shape.rank < 2) &&
           (file->big_endian == HOST_IS_BIG_ENDIAN || type->bytes == 1);
}

bool tensor_file_can_map(const struct tensor_file *file, const struct dtype *type)
{
    return file->deflated.bytes == 0 && needs_no_conversion(file, type);
}

static refops_status map_file(const struct tensor_file *file, int descriptor, struct buffer *buffer,
                              refops_error *error)
{
    const size_t bytes = (size_t)(file->data_offset + data_bytes(file));
    char *mapping = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) // NOLINT(performance-no-int-to-ptr)
        return file_error(file->path, error);
    *buffer = (struct buffer){mapping + file->data_offset, mapping, bytes};
    return REFOPS_OK;
}

static refops_status read_file(const struct tensor_file *file, int descriptor,
                               const struct dtype *type, struct buffer *buffer, refops_error *error)
{
    const size_t bytes = (size_t)max64(dtype_array_bytes(type, shape_count(&file->shape)), 1);
    buffer->data = dtype_is_packed(type) ? calloc(bytes, 1) : tensor_memory(bytes);
    if (!buffer->data)
        return no_memory(error, file->path);
    struct reader reader = {.file = file, .descriptor = descriptor};
    if (file->deflated.bytes > 0) {
        reader.inflater = inflater_new(descriptor, &file->deflated);
        if (!reader.inflater)
            return no_memory(error, file->path);
    }
    const refops_status status = needs_no_conversion(file, type)
                                     ? read_next(&reader, buffer->data, data_bytes(file), error)
                                     : read_converted(&reader, type, buffer->data, error);
    free(reader.inflater);
    return status;
}

refops_status tensor_file_load(const struct tensor_file *file, const struct dtype *type, bool map,
                               struct buffer *buffer, refops_error *error)
{
    *buffer = (struct buffer){0};
    int descriptor = -1;
    int64_t size = 0;
    refops_status status = file_open(archive_name_of(file->path).path, &descriptor, &size, error);
    if (status != REFOPS_OK)
        return status;
    /* Reading a mapping past the end of its file would kill the process. */
    if (size != file->file_bytes)
        status = bad_input(error, "%s: the file changed while it was being read", file->path);
    else if (map && tensor_file_can_map(file, type))
        status = map_file(file, descriptor, buffer, error);
    else
        status = read_file(file, descriptor, type, buffer, error);
    close(descriptor);
    if (status != REFOPS_OK)
        buffer_free(buffer);
    return status;
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapping_bytes);
    else
        free(buffer->data);
    *buffer = (struct buffer){0};
}

void advise_scattered_reads(const struct view *view)
{
    if (!view->data)
        return;
    const size_t into_page = (uintptr_t)view->data % (size_t)sysconf(_SC_PAGESIZE);
    posix_madvise((char *)view->data - into_page, into_page + (size_t)view_dense_bytes(view),
                  POSIX_MADV_RANDOM);
}

/* Whether its memory is its elements as a file has them, each with bytes of its own. */
static bool is_as_written(const struct view *view)
{
    return view_is_dense(view) && !HOST_IS_BIG_ENDIAN && !dtype_is_packed(view->type);
}

static bool write_elements(int descriptor, const struct view *view)
{
    if (is_as_written(view))
        return file_write(descriptor, view->data, view_dense_bytes(view));

    char chunk[CHUNK * WIDEST_ELEMENT];
    const int64_t width = view->type->bytes;
    struct walk walk = {.shape = view->stored};
    memcpy(walk.stride, view->stored_stride, sizeof walk.stride);
    for (int64_t left = view_stored_count(view); left > 0; left -= CHUNK) {
        const int64_t count = min64(left, CHUNK);
        for (int64_t i = 0; i < count; i++, walk_on(&walk))
            if (dtype_is_packed(view->type))
                dtype_store(view->type, chunk + i,
                            dtype_load_at(view->type, view->data, walk.offset));
            else
                memcpy(chunk + i * width, (const char *)view->data + walk.offset * width,
                       (size_t)width);
        if (HOST_IS_BIG_ENDIAN)
            swap_bytes(chunk, count, view->type->bytes);
        if (!file_write(descriptor, chunk, count * width))
            return false;
    }
    return true;
}

static refops_status write_file(const char *path, const char *header, size_t header_bytes,
                                const struct view *view, refops_error *error)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return file_error(path, error);
    refops_status status = REFOPS_OK;
    if (!file_write(descriptor, header, (int64_t)header_bytes) || !write_elements(descriptor, view))
        status = file_error(path, error);
    if (close(descriptor) != 0 && status == REFOPS_OK)
        status = file_error(path, error);
    return status;
}

refops_status tensor_file_write_npy(const char *path, const struct view *view, refops_error *error)
{
    char header[NPY_MAX_HEADER];
    const size_t header_bytes = npy_format_header(header, view->type, &view->stored);
    return write_file(path, header, header_bytes, view, error);
}

bool tensor_file_foresee_npy(const struct view *view, struct fingerprint *fingerprint)
{
    if (!is_as_written(view))
        return false;
    char header[NPY_MAX_HEADER];
    const size_t header_bytes = npy_format_header(header, view->type, &view->stored);
    *fingerprint =
        memory_fingerprint(header, (int64_t)header_bytes, view->data, view_dense_bytes(view));
    return true;
}

refops_status tensor_file_write_raw(const char *path, const struct view *view, refops_error *error)
{
    const struct view units = view_addressable(view);
    return write_file(path, "", 0, &units, error);
}
