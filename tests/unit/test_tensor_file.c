/* .npy and raw files, built here byte by byte from the format's description. */
#include "support/test.h"

#include "core/integer.h"
#include "io/convert.h"
#include "io/hex_file.h"
#include "io/tensor_file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[64];
static refops_error error;

static void make_file(void)
{
    snprintf(path, sizeof path, "/tmp/refops-test-XXXXXX");
    ck_assert_int_eq(close(mkstemp(path)), 0);
}

static void remove_file(void)
{
    unlink(path);
}

/* Version 0 writes the data alone. */
static void save(int version, const char *dictionary, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    if (version) {
        const size_t length = strlen(dictionary) + 1;
        const unsigned char start[] = {0x93,    'N', 'U',          'M',         'P', 'Y',
                                       version, 0,   length & 255, length >> 8, 0,   0};
        fwrite(start, 1, version == 1 ? 10 : 12, file);
        fprintf(file, "%s\n", dictionary);
    }
    fwrite(data, 1, bytes, file);
    ck_assert_int_eq(fclose(file), 0);
}

static void save_vector(const char *descr, int count, const void *data, size_t bytes)
{
    char dictionary[128];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '%s', 'fortran_order': False, 'shape': (%d,), }", descr, count);
    save(1, dictionary, data, bytes);
}

static refops_status read_as(refops_dtype dtype, void *data)
{
    struct tensor_file file;
    struct buffer buffer = {0};
    refops_status status = tensor_file_inspect_npy(&file, path, &error);
    if (status == REFOPS_OK)
        status = tensor_file_load(&file, dtype_of(dtype), false, &buffer, &error);
    if (status == REFOPS_OK)
        memcpy(data, buffer.data, dtype_array_bytes(dtype_of(dtype), shape_count(&file.shape)));
    buffer_free(&buffer);
    return status;
}

static void expect_refusal(refops_dtype dtype, const char *words)
{
    double room[8];
    ck_assert_int_ne(read_as(dtype, room), REFOPS_OK);
    ck_assert_msg(strstr(error.message, words) && strstr(error.message, path) == error.message,
                  "wanted '%s' in '%s'", words, error.message);
}

START_TEST(every_version_and_spelling_of_a_header_is_read)
{
    static const char *const DICTIONARIES[] = {
        "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }      ",
        "{\"shape\":(1,2,),\"fortran_order\":False,\"descr\":\"<f4\"}",
        "{'descr': '<f4', 'fortran_order': True, 'shape': (1L, 2L)}",
    };
    const float values[] = {1.5F, -2};
    for (int version = 1; version <= 3; version++)
        for (size_t i = 0; i < COUNT_OF(DICTIONARIES); i++) {
            float read[2] = {0};
            save(version, DICTIONARIES[i], values, sizeof values);
            ck_assert_int_eq(read_as(REFOPS_F32, read), REFOPS_OK);
            ck_assert(read[0] == 1.5F && read[1] == -2);
        }
}
END_TEST

START_TEST(big_endian_fortran_order_is_read_across_chunks)
{
    enum { A = 7, B = 31, C = 41 };
    static unsigned char stored[C][B][A][2];
    static float read[A][B][C];
    for (int i = 0; i < A * B * C; i++) {
        stored[i % C][i / C % B][i / C / B][0] = i >> 8;
        stored[i % C][i / C % B][i / C / B][1] = i & 255;
    }
    save(1, "{'descr': '>i2', 'fortran_order': True, 'shape': (7, 31, 41), }", stored,
         sizeof stored);
    ck_assert_int_eq(read_as(REFOPS_F32, read), REFOPS_OK);
    int misplaced = 0;
    for (int i = 0; i < A * B * C; i++)
        misplaced += read[i / C / B][i / C % B][i % C] != (float)i;
    ck_assert_int_eq(misplaced, 0);

    /* In the file, 41 * 31 at [1,0,0] is the first that u8 lacks. */
    ck_assert_int_eq(read_as(REFOPS_U8, read), REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "element [1,0,0], 1271,"));
}
END_TEST

START_TEST(values_are_converted_only_if_they_fit_exactly)
{
    static const struct {
        double value;
        refops_dtype dtype;
        bool fits;
    } CASES[] = {
        {0.1, REFOPS_F32, false},         {0x1p-149, REFOPS_F32, true},
        {0x1p-150, REFOPS_F32, false},    {0x1p128, REFOPS_F32, false},
        {INFINITY, REFOPS_F32, true},     {NAN, REFOPS_F32, true},
        {65504, REFOPS_F16, true},        {65536, REFOPS_F16, false},
        {2049, REFOPS_F16, false},        {0x1p-24, REFOPS_F16, true},
        {0x3p-25, REFOPS_F16, false},     {-INFINITY, REFOPS_F16, true},
        {1 + 0x1p-40, REFOPS_F16, false}, {258, REFOPS_BF16, true},
        {257, REFOPS_BF16, false},        {-128, REFOPS_I8, true},
        {128, REFOPS_I8, false},          {-1, REFOPS_U8, false},
        {0.5, REFOPS_I32, false},         {NAN, REFOPS_I32, false},
        {INFINITY, REFOPS_U8, false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        double room = 0;
        save_vector("<f8", 1, &CASES[i].value, 8);
        if (!CASES[i].fits) {
            expect_refusal(CASES[i].dtype, "not exactly");
            continue;
        }
        ck_assert_int_eq(read_as(CASES[i].dtype, &room), REFOPS_OK);
        const double read = dtype_load(dtype_of(CASES[i].dtype), &room);
        ck_assert(isnan(CASES[i].value) ? isnan(read) : read == CASES[i].value);
    }
}
END_TEST

START_TEST(integers_past_2_to_the_53_are_not_rounded)
{
    float read = 0;
    save_vector("<i8", 1, &(int64_t){INT64_MIN}, 8);
    ck_assert_int_eq(read_as(REFOPS_F32, &read), REFOPS_OK);
    ck_assert(read == -0x1p63F);
    save_vector("<i8", 1, &(int64_t){((int64_t)1 << 53) + 1}, 8);
    expect_refusal(REFOPS_F32, "9007199254740993");
    save_vector("<i8", 1, &(int64_t){INT64_MAX}, 8);
    expect_refusal(REFOPS_F32, "9223372036854775807");
    save_vector("<u8", 1, &(uint64_t){UINT64_MAX}, 8);
    expect_refusal(REFOPS_F32, "18446744073709551615");
}
END_TEST

START_TEST(bf16_arrives_as_bits)
{
    static const char *const DESCRS[] = {"<u2", "<i2", "|V2", "<V2"};
    for (size_t i = 0; i < COUNT_OF(DESCRS); i++) {
        uint16_t read = 0;
        save_vector(DESCRS[i], 1, "\xc0\xbf", 2);
        ck_assert_int_eq(read_as(REFOPS_BF16, &read), REFOPS_OK);
        ck_assert(dtype_load(dtype_of(REFOPS_BF16), &read) == -1.5);
    }
}
END_TEST

START_TEST(bad_files_are_refused_by_cause)
{
    static const char ZEROS[16];
    static const struct {
        int version;
        const char *text;
        size_t bytes;
        const char *words;
    } FILES[] = {
        {0, "", 0, "empty"},
        {0, "PK\x03\x04....", 8, ".npz"},
        {0, "\x80\x04\x95", 3, "pickle"},
        {0, "1.0 2.0\n", 8, "no .npy file"},
        {0, "\x93NUMPY\x01", 7, "truncated"},
        {0, "\x93NUMPY\x01\x00\x76\x00{'descr'", 18, "truncated"},
        {4, "{}", 0, "version 4"},
        {1, "{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", 8, "pickled"},
        {1, "{'descr': '<c8', 'fortran_order': False, 'shape': (1,)}", 8, "'<c8'"},
        {1, "{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}", 4, "fields"},
        {1, "{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", 11, "truncated"},
        {1, "{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", 13, "too long"},
        {1, "{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", 4, "damaged"},
        {1, "{'descr': '<f4', 'descr': '<f4', 'shape': (1,)}", 4, "damaged"},
        {1, "{'descr': '<f4', 'shape': (1,)}", 4, "damaged"},
        {1, "{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", 0,
         "2^48"},
        {1, "{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1,1,1,1,1,1,1)}", 4,
         "12 axes"},
    };
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        save(FILES[i].version, FILES[i].text, FILES[i].version ? ZEROS : FILES[i].text,
             FILES[i].bytes);
        expect_refusal(REFOPS_F32, FILES[i].words);
    }
}
END_TEST

START_TEST(a_raw_file_must_have_the_size_of_its_shape)
{
    const struct shape shape = {2, {2, 3}};
    struct tensor_file file;
    struct buffer buffer;
    save(0, NULL, "abcdef", 6);
    ck_assert_int_eq(tensor_file_inspect_raw(&file, path, dtype_of(REFOPS_F16), &shape, &error),
                     REFOPS_BAD_INPUT);
    ck_assert_ptr_nonnull(strstr(error.message, "needs 12 bytes, and the file has 6"));
    ck_assert_int_eq(tensor_file_inspect_raw(&file, path, dtype_of(REFOPS_U8), &shape, &error),
                     REFOPS_OK);
    ck_assert_int_eq(tensor_file_load(&file, file.type, true, &buffer, &error), REFOPS_OK);
    ck_assert_ptr_nonnull(buffer.mapping);
    ck_assert_mem_eq(buffer.data, "abcdef", 6);
    buffer_free(&buffer);
}
END_TEST

START_TEST(a_strided_view_is_written_in_row_major_order)
{
    char letters[] = "abcdefghij", bytes[200] = "";
    const refops_tensor tensor = {
        .data = letters + 2, .dtype = REFOPS_I8, .rank = 2, .shape = {2, 3}, .strides = {5, -1}};
    struct view view;
    ck_assert_int_eq(view_of_array(&view, ROLE_A, &tensor, &error), REFOPS_OK);
    ck_assert_int_eq(tensor_file_write_npy(path, &view, &error), REFOPS_OK);

    FILE *file = fopen(path, "rb");
    ck_assert_int_eq(fread(bytes, 1, sizeof bytes, file), 128 + 6);
    fclose(file);
    static const char START[] =
        "\x93NUMPY\x01\x00\x76\x00{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), } ";
    ck_assert_mem_eq(bytes, START, sizeof START - 1);
    ck_assert_str_eq(bytes + 126, " \ncbahgf");
}
END_TEST

START_TEST(numbers_are_printed_in_their_fewest_digits)
{
    const struct dtype *f32 = dtype_of(REFOPS_F32), *f16 = dtype_of(REFOPS_F16);
    char line[256];
    snprintf(line, sizeof line, "%s %s %s %s %s %s", number_text(f32, 0.1F).text,
             number_text(f32, 1 + 0x1p-23).text, number_text(f32, -0.0).text,
             number_text(f16, 1 + 0x1p-10).text, number_text(f16, 65504).text,
             number_text(f16, -INFINITY).text);
    ck_assert_str_eq(line, "0.1 1.0000001 -0 1.001 65504 -inf");
}
END_TEST

START_TEST(every_dtype_comes_back_from_npy_and_hex)
{
    const struct dtype *type = dtype_of(_i);
    const double values[] = {type->lowest, 1, type->highest};
    char written[sizeof values] = {0}, read[sizeof values] = {0};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        dtype_store_at(type, written, (int64_t)i, values[i]);
    const refops_tensor tensor = {.data = written, .dtype = _i, .rank = 1, .shape = {3}};
    struct view view;
    ck_assert_int_eq(view_of_array(&view, ROLE_A, &tensor, &error), REFOPS_OK);

    ck_assert_int_eq(tensor_file_write_npy(path, &view, &error), REFOPS_OK);
    ck_assert_msg(read_as(_i, read) == REFOPS_OK, "%s", error.message);
    ck_assert_mem_eq(read, written, sizeof read);

    memset(read, 0, sizeof read);
    ck_assert_int_eq(hex_file_write(path, &view, &error), REFOPS_OK);
    view.data = read;
    ck_assert_msg(hex_file_read(path, &view, &error) == REFOPS_OK, "%s", error.message);
    ck_assert_mem_eq(read, written, sizeof read);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_file, remove_file);
    tcase_add_test(tests, every_version_and_spelling_of_a_header_is_read);
    tcase_add_test(tests, big_endian_fortran_order_is_read_across_chunks);
    tcase_add_test(tests, values_are_converted_only_if_they_fit_exactly);
    tcase_add_test(tests, integers_past_2_to_the_53_are_not_rounded);
    tcase_add_test(tests, bf16_arrives_as_bits);
    tcase_add_test(tests, bad_files_are_refused_by_cause);
    tcase_add_test(tests, a_raw_file_must_have_the_size_of_its_shape);
    tcase_add_test(tests, a_strided_view_is_written_in_row_major_order);
    tcase_add_test(tests, numbers_are_printed_in_their_fewest_digits);
    tcase_add_loop_test(tests, every_dtype_comes_back_from_npy_and_hex, REFOPS_F32, DTYPE_LAST + 1);
}
