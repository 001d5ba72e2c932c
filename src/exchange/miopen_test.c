/* Each command is rewritten as MIOpenDriver's. The options are those of MIOpen's test/driver.hpp,
 * conv_common.hpp, conv2d.hpp and pooling_common.hpp. */
#include "exchange/miopen_test.h"

#include "case/words.h"
#include "core/integer.h"
#include "exchange/miopen.h"
#include "exchange/pasted.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

/* clang-format off */
enum option {
    HALF, BFLOAT16, INT8, NO_FORWARD, NO_DATA, NO_WEIGHTS, CMODE, PMODE, GROUPS,
    INPUT, WEIGHTS, BATCH, IN_CHANNELS, OUT_CHANNELS, IMAGE, TAPS, WINDOW_KEYS, OUTPUT_PADS,
    IN_LAYOUT, FILTER_LAYOUT, OUT_LAYOUT, VECTOR_AXIS, VECTOR_LENGTH, OUTPUT_TYPE, INT8_VECTORS,
    POOL_MODE, LENS, STRIDES, PADS, OPTION_COUNT
};
static const char *const OPTIONS[OPTION_COUNT + 1] = {
    "half", "bfloat16", "int8", "disable-forward", "disable-backward-data",
    "disable-backward-weights", "cmode", "pmode", "group-count",
    "input", "weights", "batch_size", "input_channels", "output_channels", "spatial_dim_elements",
    "filter_dims", "pads_strides_dilations", "trans_output_pads",
    "in_layout", "fil_layout", "out_layout", "tensor_vect", "vector_length", "output_type",
    "int8_vectorize", "mode", "lens", "strides", "pads", NULL};

/* These change how the test runs, and not the problem. f32 is the default. */
static const char *const IGNORED[] = {
    "float", "verbose", "v", "tolerance", "t", "time", "repeat", "rethrow", "disable-validation",
    "verification-cache", "disable-verification-cache", "dry-run", "search", "generate-float",
    "enable-fdb", "preallocate", "deterministic", "index_type", "wsidx", "verify_indices", NULL};
static const char *const TAKE_A_NAME[] = {
    "cmode", "pmode", "in_layout", "fil_layout", "out_layout", "output_type", "mode", "index_type",
    "verification-cache", NULL};
/* clang-format on */

enum { MOST_NUMBERS = 9, DRIVER_LINE_SIZE = 1024 };

struct value {
    bool is_given;
    const char *name;
    int count;
    int64_t numbers[MOST_NUMBERS];
};

struct test {
    int rank;
    struct value values[OPTION_COUNT];
    char driver[DRIVER_LINE_SIZE]; /* the same problem, as MIOpenDriver's arguments */
    refops_error error;            /* the first */
};

static void refuse(struct test *test, const char *word, const char *reason)
{
    if (test->error.status == REFOPS_OK)
        error_format(&test->error, REFOPS_BAD_INPUT, "'%.80s' %s", word, reason);
}

/* The number of spatial axes of the program that the word names, or 0. */
static int rank_of_program(const char *word)
{
    static const char *const PROGRAMS[] = {
        "test_conv2d", "test_immed_conv2d", "test_conv2d_find2", "test_pooling2d",
        "test_conv3d", "test_immed_conv3d", "test_conv3d_find2", "test_pooling3d"};
    for (size_t i = 0; strstr(word, "test_") && i < COUNT_OF(PROGRAMS); i++)
        if (word_ends(word, PROGRAMS[i]))
            return strchr(PROGRAMS[i], '3') ? 3 : 2;
    return 0;
}

bool miopen_test_starts_at(int count, char *const *words, int i)
{
    return (i + 1 == count || is_flag(words[i + 1])) && rank_of_program(words[i]) > 0;
}

static void add_numbers(struct test *test, struct value *value, char *word)
{
    struct shape list;
    pasted_trim(word);
    if (!read_list(word, &list) || value->count + list.rank > MOST_NUMBERS) {
        refuse(test, word, "is not a short list of whole numbers");
        return;
    }
    for (int i = 0; i < list.rank; i++) {
        if (list.size[i] > IMPORT_LARGEST)
            refuse(test, word, "is out of range");
        value->numbers[value->count++] = list.size[i];
    }
}

static void read_options(struct test *test, int count, char **words)
{
    int i = 0;
    while (i < count && is_flag(words[i])) {
        pasted_trim(words[i]);
        const char *flag = words[i++], *name = flag + strspn(flag, "-");
        const int option = word_find(name, OPTIONS);
        if (option < 0 && word_find(name, IGNORED) < 0)
            refuse(test, flag, "is not an option that refops knows");
        struct value value = {.is_given = true};
        if (word_find(name, TAKE_A_NAME) >= 0) {
            if (i == count || is_flag(words[i])) {
                refuse(test, flag, "has no value");
                return;
            }
            pasted_trim(words[i]);
            value.name = words[i++];
        }
        for (; i < count && is_digit(words[i][0]) && words[i][1] != '>'; i++)
            if (option >= 0)
                add_numbers(test, &value, words[i]);
        if (option >= 0)
            test->values[option] = value;
    }
    const char *lost = lost_argument(count - i, words + i);
    if (lost)
        refuse(test, lost, "may belong to the command, but is not among its options");
}

/* The test sweeps over what is not given. Gives zeros if the option has another length. */
static const int64_t *numbers(struct test *test, enum option option, int count)
{
    static const int64_t ZEROS[MOST_NUMBERS];
    if (test->values[option].count == count)
        return test->values[option].numbers;
    if (test->error.status == REFOPS_OK)
        error_format(&test->error, REFOPS_BAD_INPUT, "it needs --%s with %d number%s",
                     OPTIONS[option], count, count == 1 ? "" : "s");
    return ZEROS;
}

static const char *name_or(const struct test *test, enum option option, const char *preset)
{
    return test->values[option].name ? test->values[option].name : preset;
}

static int64_t number_or(struct test *test, enum option option, int64_t preset)
{
    return test->values[option].is_given ? *numbers(test, option, 1) : preset;
}

static void put_number(struct test *test, const char *flag, int64_t number)
{
    text_append(test->driver, sizeof test->driver, " --%s %" PRId64, flag, number);
}

static void put_name(struct test *test, const char *flag, const char *name)
{
    if (name)
        text_append(test->driver, sizeof test->driver, " --%s %.20s", flag, name);
}

/* The driver's flags end in _d, _h and _w. */
static void put_axes(struct test *test, const char *stem, const int64_t *sizes)
{
    for (int i = 0; i < test->rank; i++)
        text_append(test->driver, sizeof test->driver, " --%s_%c %" PRId64, stem,
                    "dhw"[3 - test->rank + i], sizes[i]);
}

/* Returns the number of channels. */
static int64_t put_input(struct test *test)
{
    const bool is_whole = test->values[INPUT].is_given || !test->values[IMAGE].is_given;
    const int64_t *input = is_whole ? numbers(test, INPUT, 2 + test->rank) : NULL;
    const int64_t channels = is_whole ? input[1] : *numbers(test, IN_CHANNELS, 1);
    put_number(test, "spatial_dim", test->rank);
    put_number(test, "batchsize", is_whole ? input[0] : *numbers(test, BATCH, 1));
    put_number(test, "in_channels", channels);
    put_axes(test, "in", is_whole ? input + 2 : numbers(test, IMAGE, test->rank));
    return channels;
}

static void put_filter(struct test *test, int64_t channels, bool is_transposed)
{
    const int64_t groups = max64(number_or(test, GROUPS, 1), 1);
    const bool is_whole = test->values[WEIGHTS].is_given || !test->values[TAPS].is_given;
    const int64_t *weights = is_whole ? numbers(test, WEIGHTS, 2 + test->rank) : NULL;
    const int64_t outer = is_whole ? weights[0] : *numbers(test, OUT_CHANNELS, 1);
    const int64_t inner = is_whole ? weights[1] : channels / groups;
    if (test->error.status != REFOPS_OK)
        return;
    if (channels != (is_transposed ? outer : inner * groups))
        refuse(test, "--weights", "does not fit the input's channels and the groups");
    put_number(test, "group_count", groups);
    put_number(test, "out_channels", is_transposed ? inner * groups : outer);
    put_axes(test, "fil", is_whole ? weights + 2 : numbers(test, TAPS, test->rank));
}

static void put_conv(struct test *test)
{
    const struct value *values = test->values;
    const int rank = test->rank;
    const char *mode = name_or(test, CMODE, "conv");
    const bool is_transposed = word_equals(mode, "trans") || word_equals(mode, "transpose");
    put_name(test, "mode",
             is_transposed                      ? "trans"
             : word_equals(mode, "convolution") ? "conv"
                                                : mode);
    put_filter(test, put_input(test), is_transposed);

    const int64_t *pads = numbers(test, WINDOW_KEYS, 3 * rank);
    const int64_t *strides = pads + rank, *dilations = strides + rank;
    /* In a transposed convolution the test replaces each padding by the stride less one. */
    const int64_t replaced[3] = {strides[0] - 1, strides[1] - 1, strides[2] - 1};
    put_axes(test, "pad", is_transposed ? replaced : pads);
    put_axes(test, "conv_stride", strides);
    put_axes(test, "dilation", dilations);
    if (values[OUTPUT_PADS].is_given)
        put_axes(test, "trans_output_pad", numbers(test, OUTPUT_PADS, rank));
    for (enum option option = IN_LAYOUT; option <= OUT_LAYOUT; option++)
        put_name(test, OPTIONS[option], values[option].name);
    put_number(test, "tensor_vect", number_or(test, VECTOR_AXIS, 0));
    put_number(test, "vector_length", number_or(test, VECTOR_LENGTH, 1));

    const bool is_int8 = values[INT8].is_given; /* whose gradients the test leaves out */
    const int passes = (values[NO_FORWARD].is_given ? 0 : 1) +
                       (values[NO_DATA].is_given || is_int8 ? 0 : 2) +
                       (values[NO_WEIGHTS].is_given || is_int8 ? 0 : 4);
    put_number(test, "forw", passes);
    if (passes == 0)
        refuse(test, "--disable-forward", "leaves nothing to run");
    if (is_int8 && !word_equals(name_or(test, OUTPUT_TYPE, "int32"), "int32"))
        refuse(test, "--output_type", "is mapped only as int32");
    if (is_int8 && number_or(test, INT8_VECTORS, 0) != 0)
        refuse(test, "--int8_vectorize", "has no case");
    if (word_equals(name_or(test, FILTER_LAYOUT, ""), "chwn"))
        refuse(test, "--fil_layout CHWN", "is mapped only in MIOpenDriver's commands");
}

static void put_pool(struct test *test)
{
    static const char *const THEIRS[] = {"miopenPoolingMax", "miopenPoolingAverage",
                                         "miopenPoolingAverageInclusive", NULL};
    static const char *const DRIVERS[] = {"max", "avg", "avg_in"};
    put_input(test);
    put_axes(test, "win", numbers(test, LENS, test->rank));
    put_axes(test, "pool_stride", numbers(test, STRIDES, test->rank));
    put_axes(test, "pad", numbers(test, PADS, test->rank));
    const int mode = word_find(name_or(test, POOL_MODE, ""), THEIRS);
    if (mode < 0)
        refuse(test, "--mode", "must name one of MIOpen's three poolings");
    else
        put_name(test, "mode", DRIVERS[mode]);
}

static void import_test(struct import *import, int count, char **words)
{
    struct test test = {.rank = rank_of_program(words[0])};
    read_options(&test, count - 1, words + 1);
    const bool pools = word_ends(words[0], test.rank == 2 ? "pooling2d" : "pooling3d");
    text_append(test.driver, sizeof test.driver, "%s%s", pools ? "pool" : "conv",
                test.values[HALF].is_given       ? "fp16"
                : test.values[INT8].is_given     ? "int8"
                : test.values[BFLOAT16].is_given ? "bfp16"
                                                 : "");
    put_name(&test, "pad_mode", test.values[PMODE].name);
    (pools ? put_pool : put_conv)(&test);
    if (test.error.status != REFOPS_OK) {
        import_refuse(import, "MIOpen's test_%s%dd: %s", pools ? "pooling" : "conv", test.rank,
                      test.error.message);
        return;
    }
    char *driver[DRIVER_LINE_SIZE / 2 + 1];
    import_miopen(import, pasted_split(test.driver, driver), driver);
}

void import_miopen_tests(struct import *import, int count, char **words)
{
    for (int start = 0, end = 0; start < count; start = end) {
        end = start + 1;
        while (end < count && !miopen_test_starts_at(count, words, end))
            end++;
        if (end > start + 1 && miopen_test_starts_at(count, words, start))
            import_test(import, end - start, words + start);
    }
}
