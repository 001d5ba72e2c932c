#include "io/hex_file.h"

#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

bool is_hex_file_name(const char *name)
{
    const char *extension = strrchr(name, '.');
    return extension && (strcasecmp(extension, ".hex") == 0 || strcasecmp(extension, ".mem") == 0 ||
                         strcasecmp(extension, ".memh") == 0);
}

uint64_t element_bits(const struct view *view, int64_t position)
{
    int64_t offset = 0;
    for (int axis = view->stored.rank - 1; axis >= 0; axis--) {
        offset += position % view->stored.size[axis] * view->stored_stride[axis];
        position /= view->stored.size[axis];
    }
    return dtype_load_bits(view->type, (const char *)view->data + offset * view->type->bytes);
}

refops_status hex_file_write(const char *path, const struct view *view, refops_error *error)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return file_error(path, error);
    const struct view words = view_addressable(view);
    const int64_t count = view_stored_count(&words);
    for (int64_t i = 0; i < count && !ferror(file); i++)
        fprintf(file, "%0*" PRIx64 "\n", 2 * words.type->bytes, element_bits(&words, i));
    return file_close_written(file, path, error);
}

enum { WORD_SIZE = 40 };

struct reader {
    FILE *file;
    const struct view *view;
    int64_t line, count, address;
    unsigned char *given; /* one bit for each element */
    int64_t words;
    bool prefixed; /* every word starts with 0x, which is otherwise 0 and an unknown digit */
};

static bool is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* After a '/'. */
static refops_status skip_comment(struct reader *reader, refops_error *error)
{
    const int kind = getc(reader->file);
    if (kind != '/' && kind != '*')
        return bad_input(error, "a lone '/' starts no comment");
    for (int before = 0, c; (c = getc(reader->file)) != EOF; before = c) {
        reader->line += c == '\n';
        if (kind == '/' ? c == '\n' || c == '\r' : before == '*' && c == '/')
            return REFOPS_OK;
    }
    return kind == '/' ? REFOPS_OK : bad_input(error, "a /* comment is never closed");
}

/* The next word without its underscores; empty at the end of the file. */
static refops_status read_word(struct reader *reader, char word[WORD_SIZE], refops_error *error)
{
    int c = getc(reader->file), length = 0;
    for (; is_space(c) || c == '/'; c = getc(reader->file)) {
        reader->line += c == '\n';
        if (c == '/' && skip_comment(reader, error) != REFOPS_OK)
            return REFOPS_BAD_INPUT;
    }
    for (; c != EOF && !is_space(c) && c != '/'; c = getc(reader->file)) {
        if (c < ' ' || c > '~')
            return bad_input(error, "this is not ASCII text. Name a file of raw bytes *.bin");
        if (length == WORD_SIZE - 1)
            return bad_input(error, "%.16s... is too long: a word is one element", word);
        if (c != '_' || length == 0)
            word[length++] = (char)c;
    }
    ungetc(c, reader->file);
    word[length] = '\0';
    return REFOPS_OK;
}

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Whether a word of that many digits, from a register that may be wider, holds such a value. */
static bool fits(const struct dtype *type, uint64_t bits, int digits)
{
    if (digits <= 2 * type->bytes)
        return true;
    const bool is_signed = type->storage == STORED_SIGNED;
    const int value_bits = 8 * type->bytes - is_signed;
    const uint64_t ones = UINT64_MAX >> (64 - 4 * digits);
    return bits >> value_bits == 0 || (is_signed && bits >> value_bits == ones >> value_bits);
}

static refops_status take_element(struct reader *reader, const char *word, refops_error *error)
{
    const struct dtype *type = reader->view->type;
    const bool has_prefix = strncmp(word, "0x", 2) == 0 && is_made_of(word + 2, HEX_DIGITS);
    if (reader->words++ == 0)
        reader->prefixed = has_prefix && (int)strlen(word) == 2 + 2 * type->bytes;
    const char *digits = reader->prefixed && has_prefix ? word + 2 : word;
    const int length = (int)strlen(digits);

    if (!is_made_of(digits, HEX_DIGITS) && is_made_of(digits, HEX_DIGITS "xXzZ?"))
        return bad_input(error,
                         "element %" PRId64 " is %s, with unknown (x) or floating (z) bits: the "
                         "design did not drive it%s",
                         reader->address, word, has_prefix ? ". If 0x is a prefix, drop it" : "");
    if (!is_made_of(digits, HEX_DIGITS) || (reader->prefixed && !has_prefix))
        return bad_input(error, "'%s' is not an element's bits in hexadecimal%s", word,
                         word[0] == ':' ? "; Intel HEX records are not read" : "");
    const uint64_t bits = strtoull(digits, NULL, 16);
    if (length > 16 || !fits(type, bits, length))
        return bad_input(error, "%s does not fit %s, which has %d digits: a word is one element",
                         word, type->name, 2 * type->bytes);
    if (reader->address >= reader->count)
        return bad_input(error, "%s is past the end: %s has %" PRId64 " elements", word,
                         role_name(reader->view->role), reader->count);
    dtype_store_bits(type, (char *)reader->view->data + reader->address * type->bytes, bits);
    reader->given[reader->address / 8] |= (unsigned char)(1 << reader->address % 8);
    reader->address++;
    return REFOPS_OK;
}

static refops_status take_address(struct reader *reader, const char *word, refops_error *error)
{
    const uint64_t address = strtoull(word + 1, NULL, 16);
    if (!is_made_of(word + 1, HEX_DIGITS) || address > (uint64_t)reader->count)
        return bad_input(error, "%s is no address of %s's %" PRId64 " elements, which start at @0",
                         word, role_name(reader->view->role), reader->count);
    reader->address = (int64_t)address;
    return REFOPS_OK;
}

static refops_status read_words(struct reader *reader, const char *path, refops_error *error)
{
    char word[WORD_SIZE] = "";
    if (fread(word, 1, 3, reader->file) != 3 || memcmp(word, "\xef\xbb\xbf", 3) != 0)
        fseek(reader->file, 0, SEEK_SET); /* it has no byte order mark */

    refops_status status;
    while ((status = read_word(reader, word, error)) == REFOPS_OK && word[0]) {
        status = (word[0] == '@' ? take_address : take_element)(reader, word, error);
        if (status != REFOPS_OK)
            break;
    }
    if (ferror(reader->file))
        return file_error(path, error);
    if (status != REFOPS_OK) {
        error_prefix(error, "%s:%" PRId64, path, reader->line);
        return status;
    }
    for (int64_t i = 0; i < reader->count; i++)
        if (!(reader->given[i / 8] >> i % 8 & 1))
            return bad_input(error,
                             "%s: element %" PRId64 " is missing: the file has %" PRId64
                             " words, and %s has %" PRId64 " elements",
                             path, i, reader->words, role_name(reader->view->role), reader->count);
    return REFOPS_OK;
}

refops_status hex_file_read(const char *path, const struct view *view, refops_error *error)
{
    int descriptor;
    int64_t size;
    refops_status status = file_open(path, &descriptor, &size, error);
    if (status != REFOPS_OK)
        return status;
    const struct view words = view_addressable(view);
    struct reader reader = {.file = fdopen(descriptor, "r"),
                            .view = &words,
                            .line = 1,
                            .count = view_stored_count(&words)};
    reader.given = calloc((size_t)(reader.count / 8 + 1), 1);
    if (reader.file && reader.given)
        status = read_words(&reader, path, error);
    else
        status = no_memory(error, path);
    free(reader.given);
    if (reader.file)
        fclose(reader.file);
    else
        close(descriptor);
    return status;
}
