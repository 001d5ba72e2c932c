#include "io/npy.h"

#include "core/error.h"
#include "core/integer.h"
#include "io/cursor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A file is the magic string, two version bytes, the length of a Python dictionary (2 bytes in
 * version 1, else 4, little-endian), that dictionary, and the elements. */
static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, LENGTH_AT = 8, DATA_ALIGNMENT = 64 };

static const struct {
    const char *start, *explanation;
} OTHER_FORMATS[] = {
    {"PK\x03\x04", "this is a zip archive. If numpy.savez wrote it, name it .npz; if torch.save "
                   "did, save the array with numpy.save or safetensors"},
    {"\x80\x02", "this is a pickle. Save the array with numpy.save"},
    {"\x80\x03", "this is a pickle. Save the array with numpy.save"},
    {"\x80\x04", "this is a pickle. Save the array with numpy.save"},
    {"\x80\x05", "this is a pickle. Save the array with numpy.save"},
    {"\x1f\x8b", "this is compressed with gzip. Unpack it first"},
    {"version https://git-lfs", "this is a Git LFS pointer. Fetch the data with git lfs pull"},
};

static refops_status refuse_other_format(const char *bytes, size_t size, refops_error *error)
{
    if (size == 0)
        return bad_input(error, "the file is empty");
    for (size_t i = 0; i < COUNT_OF(OTHER_FORMATS); i++)
        if (starts_with(bytes, size, OTHER_FORMATS[i].start))
            return bad_input(error, "%s", OTHER_FORMATS[i].explanation);
    return bad_input(error, "this is no .npy file. Save the array with numpy.save, or name raw "
                            "little-endian bytes as FILE.bin:SHAPE");
}

enum { STRING_SIZE = 32 };

static bool take_string(struct cursor *text, char string[STRING_SIZE])
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const char quote = text->at[-1];
    for (int length = 0; length < STRING_SIZE && text->at < text->end; length++) {
        const char c = *text->at++;
        string[length] = '\0';
        if (c == quote)
            return true;
        if (c < ' ' || c > '~')
            return false;
        string[length] = c;
    }
    return false;
}

static refops_status damaged(const char *part, refops_error *error)
{
    return bad_input(error, "the .npy header is damaged (%s)", part);
}

static refops_status parse_shape(struct cursor *text, struct tensor_file *file, refops_error *error)
{
    struct shape *shape = &file->shape;
    if (!take(text, "("))
        return damaged("its shape", error);
    for (shape->rank = 0; !take(text, ")"); shape->rank++) {
        if (shape->rank == REFOPS_MAX_RANK)
            return bad_input(error, "the array has more than %d axes", REFOPS_MAX_RANK);
        if (!take_size(text, &shape->size[shape->rank]))
            return damaged("its shape", error);
        take(text, "L"); /* Python 2's long integers */
        if (!take(text, ",") && (text->at == text->end || *text->at != ')'))
            return damaged("its shape", error);
    }
    return REFOPS_OK;
}

const struct dtype NPY_BYTES = {.name = "1-byte void",
                                .id = REFOPS_U8,
                                .storage = STORED_UNSIGNED,
                                .bytes = 1,
                                .is_integer = true,
                                .highest = UINT8_MAX};

/* NULL if there is none. Of types that share a code, the first is NumPy's own. */
static const struct dtype *dtype_of_code(const char *code)
{
    for (refops_dtype id = REFOPS_F32; dtype_of(id); id++)
        if (dtype_of(id)->npy_code && strcmp(code, dtype_of(id)->npy_code) == 0)
            return dtype_of(id);
    /* As ml_dtypes saves its types. */
    if (strcmp(code, "f1") == 0)
        return dtype_of(REFOPS_F8E5M2);
    if (strcmp(code, "V1") == 0)
        return &NPY_BYTES;
    return strcmp(code, "V2") == 0 ? dtype_of(REFOPS_BF16) : NULL;
}

static refops_status parse_descr(struct cursor *text, struct tensor_file *file, refops_error *error)
{
    char descr[STRING_SIZE];
    if (take(text, "["))
        return bad_input(error, "the array has named fields. Save one field, as a plain array");
    if (!take_string(text, descr) || !descr[0])
        return damaged("its dtype", error);

    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    file->big_endian = descr[0] == '>';
    file->type = dtype_of_code(code);
    if (file->type)
        return REFOPS_OK;
    if (code[0] == 'O')
        return bad_input(error, "the array holds pickled Python objects. Save an array of numbers: "
                                "numpy.asarray(x, dtype=numpy.float32)");
    return bad_input(error,
                     "NumPy's dtype '%s' is none that refops reads. Convert it with astype to "
                     "float16, float32, float64 or an integer type",
                     descr);
}

static refops_status parse_order(struct cursor *text, struct tensor_file *file, refops_error *error)
{
    file->fortran_order = take(text, "True");
    return file->fortran_order || take(text, "False") ? REFOPS_OK : damaged("fortran_order", error);
}

static const struct {
    const char *key;
    refops_status (*parse)(struct cursor *text, struct tensor_file *file, refops_error *error);
} FIELDS[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static refops_status parse_dictionary(struct cursor *text, struct tensor_file *file,
                                      refops_error *error)
{
    bool seen[COUNT_OF(FIELDS)] = {false};
    if (!take(text, "{"))
        return damaged("it is no dictionary", error);
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        char key[STRING_SIZE];
        if ((i > 0 && !take(text, ",")) || !take_string(text, key) || !take(text, ":"))
            return damaged("it needs descr, fortran_order and shape", error);
        size_t field = 0;
        while (field < COUNT_OF(FIELDS) && strcmp(key, FIELDS[field].key) != 0)
            field++;
        if (field == COUNT_OF(FIELDS) || seen[field])
            return damaged("a key is unknown or repeated", error);
        seen[field] = true;
        const refops_status status = FIELDS[field].parse(text, file, error);
        if (status != REFOPS_OK)
            return status;
    }
    take(text, ",");
    const bool closed = take(text, "}");
    skip_space(text);
    return closed && text->at == text->end ? REFOPS_OK : damaged("its end", error);
}

refops_status npy_parse_header(const char *bytes, size_t size, struct tensor_file *file,
                               refops_error *error)
{
    if (!starts_with(bytes, size, MAGIC))
        return refuse_other_format(bytes, size, error);
    const unsigned char *octets = (const unsigned char *)bytes;
    if (size < LENGTH_AT + 4)
        return bad_input(error, "the file is truncated: it ends inside its header");
    const int version = octets[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return bad_input(error, "this is .npy version %d; refops reads versions 1 to 3", version);

    const int length_bytes = version == 1 ? 2 : 4;
    const int64_t length = little_endian(bytes + LENGTH_AT, length_bytes);
    file->data_offset = LENGTH_AT + length_bytes + length;
    if (file->data_offset > (int64_t)size && size < NPY_MAX_HEADER)
        return bad_input(error, "the file is truncated: it ends inside its header");
    if (file->data_offset > (int64_t)size)
        return bad_input(error, "the .npy header claims %" PRId64 " bytes; the limit is %d",
                         file->data_offset, NPY_MAX_HEADER);

    struct cursor text = {bytes + LENGTH_AT + length_bytes, bytes + file->data_offset};
    return parse_dictionary(&text, file, error);
}

size_t npy_format_header(char header[NPY_MAX_HEADER], const struct dtype *type,
                         const struct shape *shape)
{
    const char as_bits[] = {'u', (char)('0' + type->bytes), '\0'};
    const size_t start = LENGTH_AT + 2;
    char *end = header + start;
    end += sprintf(end, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   type->bytes == 1 ? '|' : '<', type->npy_code ? type->npy_code : as_bits);
    for (int axis = 0; axis < shape->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", shape->size[axis]);
    end += sprintf(end, "%s), }", shape->rank == 1 ? "," : "");
    while ((end + 1 - header) % DATA_ALIGNMENT)
        *end++ = ' ';
    *end++ = '\n';

    const size_t total = (size_t)(end - header), length = total - start;
    const unsigned char version_and_length[] = {1, 0, length & 0xff, (length >> 8) & 0xff};
    memcpy(header, MAGIC, MAGIC_BYTES);
    memcpy(header + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    return total;
}
