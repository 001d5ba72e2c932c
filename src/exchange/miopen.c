/* Flags and defaults are those of MIOpen's driver/conv_driver.hpp and driver/pool_driver.hpp. */
#include "exchange/miopen.h"

#include "case/words.h"
#include "core/integer.h"
#include "exchange/pasted.h"

#include <stdio.h>
#include <string.h>

/* Per-axis fields come as d, h, w. */
enum field {
    IGNORED,  /* it changes how the driver runs, and not the problem */
    UNMAPPED, /* only its default has a case */
    PASSES,
    RANK,
    BATCH,
    IN_CHANNELS,
    OUT_CHANNELS,
    GROUPS,
    BIAS,
    MODE,
    PAD_MODE,
    MATH_TYPE,
    IN_LAYOUT,
    OUT_LAYOUT,
    FILTER_LAYOUT,
    INPUT,
    TAPS = INPUT + 3,
    STRIDE = TAPS + 3,
    DILATION = STRIDE + 3,
    PAD = DILATION + 3,
    OUTPUT_PAD = PAD + 3,
    FIELD_COUNT = OUTPUT_PAD + 3
};

struct flag {
    const char *name;
    char letter;
    unsigned field;
    const char *preset;
};

/* clang-format off */
static const struct flag COMMON_FLAGS[] = {
    {"forw", 'F', PASSES, "0"},          {"batchsize", 'n', BATCH, "100"},
    {"in_channels", 'c', IN_CHANNELS, "3"},
    {"in_h", 'H', INPUT + 1, "32"},      {"in_w", 'W', INPUT + 2, "32"},
    {"pad_h", 'p', PAD + 1, "0"},        {"pad_w", 'q', PAD + 2, "0"},
    {"pad_mode", 'z', PAD_MODE, "default"}, {"pad_val", 'r', UNMAPPED, "0"},
    {"iter", 'i', IGNORED, ""},          {"verify", 'V', IGNORED, ""},
    {"time", 't', IGNORED, ""},          {"wall", 'w', IGNORED, ""},
    {"gpubuffer_check", '~', IGNORED, ""}, {"use_hip_graph", 'J', IGNORED, ""},
    {0}};

static const struct flag CONV_FLAGS[] = {
    {"spatial_dim", '_', RANK, "2"},     {"mode", 'm', MODE, "conv"},
    {"out_channels", 'k', OUT_CHANNELS, "32"}, {"group_count", 'g', GROUPS, "1"},
    {"bias", 'b', BIAS, "0"},            {"in_d", '!', INPUT, "32"},  {"pad_d", '$', PAD, "0"},
    {"in_layout", 'I', IN_LAYOUT, ""},   {"out_layout", 'O', OUT_LAYOUT, ""},
    {"fil_layout", 'f', FILTER_LAYOUT, ""},
    {"fil_d", '@', TAPS, "3"},           {"fil_h", 'y', TAPS + 1, "3"}, {"fil_w", 'x', TAPS + 2, "3"},
    {"conv_stride_d", '#', STRIDE, "1"}, {"conv_stride_h", 'u', STRIDE + 1, "1"},
    {"conv_stride_w", 'v', STRIDE + 2, "1"},
    {"dilation_d", '^', DILATION, "1"},  {"dilation_h", 'l', DILATION + 1, "1"},
    {"dilation_w", 'j', DILATION + 2, "1"},
    {"trans_output_pad_d", '%', OUTPUT_PAD, "0"}, {"trans_output_pad_h", 'Y', OUTPUT_PAD + 1, "0"},
    {"trans_output_pad_w", 'X', OUTPUT_PAD + 2, "0"},
    {"tensor_vect", 'Z', UNMAPPED, "0"}, {"vector_length", 'L', UNMAPPED, "1"},
    {"in_data", 'd', UNMAPPED, ""},      {"weights", 'e', UNMAPPED, ""},
    {"in_bias", 'a', UNMAPPED, ""},      {"dout_data", 'D', UNMAPPED, ""},
    {"search", 's', IGNORED, ""},        {"solution", 'S', IGNORED, ""},
    {"printconv", 'P', IGNORED, ""},     {"dump_output", 'o', IGNORED, ""},
    {"verification_cache", 'C', IGNORED, ""}, {"gpualloc", 'G', IGNORED, ""},
    {"init_output_nan", 'N', IGNORED, ""}, {"tuning_policy", '&', IGNORED, ""},
    {"math_type", 'M', MATH_TYPE, "-1"}, {"in_cast_type", 'U', UNMAPPED, "-1"},
    {"wei_cast_type", 'R', UNMAPPED, "-1"}, {"out_cast_type", 'T', UNMAPPED, "-1"},
    {0}};

/* Unlike conv, pool has -v for the height's stride and -u for the width's. */
static const struct flag POOL_FLAGS[] = {
    {"spatial_dim", 'd', RANK, "2"},     {"mode", 'm', MODE, "max"},
    {"in_d", 'D', INPUT, "32"},          {"input", 'W', INPUT + 2, "32"}, {"pad_d", 'o', PAD, "0"},
    {"win_d", 'Z', TAPS, "3"},           {"win_h", 'y', TAPS + 1, "3"}, {"win_w", 'x', TAPS + 2, "3"},
    {"pool_stride_d", 's', STRIDE, "1"}, {"pool_stride_h", 'v', STRIDE + 1, "1"},
    {"pool_stride_w", 'u', STRIDE + 2, "1"},
    {"index_position", 'M', IGNORED, ""}, {"index_type", 'I', IGNORED, ""},
    {"print", 'P', IGNORED, ""},         {"dump_root", 'l', IGNORED, ""}, {"mt", 'U', IGNORED, ""},
    {"in_data", 'j', UNMAPPED, ""},      {"out_data", 'k', UNMAPPED, ""},
    {0}};
/* clang-format on */

struct command {
    bool is_conv;
    const struct dtype *type;
    const struct flag *flags[FIELD_COUNT];
    const char *values[FIELD_COUNT];
    refops_error error; /* the first */
};

static void refuse_value(struct command *command, unsigned field, const char *reason)
{
    const struct flag *flag = command->flags[field];
    if (command->error.status == REFOPS_OK)
        error_format(&command->error, REFOPS_BAD_INPUT, "--%s (-%c) %.80s: %s", flag->name,
                     flag->letter, command->values[field], reason);
}

/* `least` if the command has no such flag, or its value is refused. */
static int64_t number(struct command *command, unsigned field, int64_t least, int64_t most)
{
    int64_t value = least;
    if (!command->values[field] ||
        (read_integer(command->values[field], &value) && least <= value && value <= most))
        return value;
    refuse_value(command, field, "not a whole number in this flag's range");
    return least;
}

static int choice(struct command *command, unsigned field, const char *const *words)
{
    const int found = word_find(command->values[field], words);
    if (found < 0)
        refuse_value(command, field, "no case has this value");
    return found < 0 ? 0 : found;
}

static const struct flag *find_in(const struct flag *table, const char *word)
{
    for (const struct flag *flag = table; flag->name; flag++)
        if (word[1] == '-' ? strcmp(word + 2, flag->name) == 0 : word[1] == flag->letter)
            return flag;
    return NULL;
}

static const struct flag *find_flag(const char *word, bool is_conv)
{
    const struct flag *common = find_in(COMMON_FLAGS, word);
    return common ? common : find_in(is_conv ? CONV_FLAGS : POOL_FLAGS, word);
}

bool is_miopen_flag(const char *word)
{
    return is_flag(word) && (find_flag(word, true) || find_flag(word, false));
}

static void read_flags(struct command *command, int count, char **words)
{
    const struct flag *tables[] = {COMMON_FLAGS, command->is_conv ? CONV_FLAGS : POOL_FLAGS};
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const struct flag *flag = tables[t]; flag->name; flag++) {
            command->flags[flag->field] = flag;
            command->values[flag->field] = flag->preset;
        }

    int i = 0;
    for (; i < count && is_flag(words[i]) && !command->error.status; i += 2) {
        const struct flag *found = find_flag(words[i], command->is_conv);
        if (!found || i + 1 == count || is_flag(words[i + 1])) {
            error_format(&command->error, REFOPS_BAD_INPUT, "'%.80s' %s", words[i],
                         found ? "has no value" : "is not a flag that refops knows");
            return;
        }
        char *value = words[i + 1];
        if (strpbrk(value, ";|&")) /* as in "-t 1;" */
            count = i + 2;
        value[strcspn(value, ";|&<>")] = '\0';
        pasted_trim(value);
        command->flags[found->field] = found;
        command->values[found->field] = value;
        if (found->field == UNMAPPED && strcmp(value, found->preset) != 0)
            refuse_value(command, UNMAPPED, "no case expresses it");
    }
    const char *lost = lost_argument(count - i, words + i);
    if (lost && !command->error.status)
        error_format(&command->error, REFOPS_BAD_INPUT,
                     "'%.80s' may belong to the command, but is not among its flags", lost);
}

static void read_geometry(struct command *command, refops_geometry *geometry)
{
    geometry->batch = number(command, BATCH, 1, IMPORT_LARGEST);
    geometry->src_channels = number(command, IN_CHANNELS, 1, IMPORT_LARGEST);
    geometry->dst_channels = number(command, OUT_CHANNELS, 1, IMPORT_LARGEST);
    geometry->groups = max64(number(command, GROUPS, 0, IMPORT_LARGEST), 1);
    for (unsigned dhw = 3 - (unsigned)geometry->spatial_rank; dhw < 3; dhw++) {
        geometry->conv[dhw] = (refops_axis){
            .input = number(command, INPUT + dhw, 1, IMPORT_LARGEST),
            .taps = number(command, TAPS + dhw, 1, IMPORT_LARGEST),
            .stride = number(command, STRIDE + dhw, 1, IMPORT_LARGEST),
            .dilation = number(command, DILATION + dhw, 1, IMPORT_LARGEST),
            .pad_begin = number(command, PAD + dhw, 0, IMPORT_LARGEST),
        };
    }
}

static refops_axis *first_axis(refops_geometry *geometry)
{
    return &geometry->conv[3 - geometry->spatial_rank];
}

static void deduce_outputs(refops_geometry *geometry)
{
    for (refops_axis *axis = first_axis(geometry); axis < geometry->conv + 3; axis++)
        axis->output =
            floor_div(axis->input + 2 * axis->pad_begin - axis_extent(axis), axis->stride) + 1;
}

static void deduce_transposed_outputs(struct command *command, refops_geometry *geometry)
{
    for (unsigned dhw = 3 - (unsigned)geometry->spatial_rank; dhw < 3; dhw++) {
        refops_axis *axis = &geometry->conv[dhw];
        axis->output = (axis->input - 1) * axis->stride + axis_extent(axis) - 2 * axis->pad_begin +
                       number(command, OUTPUT_PAD + dhw, 0, IMPORT_LARGEST);
    }
}

static const char *const LAYOUTS[] = {"nchw", "ncdhw", "nhwc", "ndhwc", "chwn", NULL};
static const char *const FILTER_LAYOUTS[] = {"oihw", "oidhw", "ohwi", "odhwi", "ihwo"};

/* Its position in those lists. */
static int read_layout(struct command *command, unsigned field, int spatial_rank)
{
    return command->values[field][0] ? choice(command, field, LAYOUTS) : spatial_rank - 2;
}

/* The driver's `same` is half of the total on both sides, rounded down. It heeds neither mode if
 * a dilation has an effect. */
static void apply_pad_mode(struct command *command, refops_geometry *geometry)
{
    enum { DEFAULT, SAME, VALID };
    const int mode = choice(command, PAD_MODE, (const char *[]){"default", "same", "valid", NULL});
    bool is_dilated = false, is_pointwise = true;
    refops_axis *end = geometry->conv + 3;
    for (const refops_axis *axis = first_axis(geometry); axis < end; axis++) {
        is_dilated |= axis->dilation > 1;
        is_pointwise &= axis->taps == 1;
    }
    if (mode == DEFAULT || (is_dilated && !is_pointwise))
        return;
    for (refops_axis *axis = first_axis(geometry); axis < end; axis++) {
        const int64_t last_start = (axis->input - 1) / axis->stride * axis->stride;
        axis->pad_begin = mode == SAME ? max64(last_start + axis->taps - axis->input, 0) / 2 : 0;
    }
}

static void import_conv(struct import *import, struct command *command)
{
    static const refops_op OP_OF_BIT[] = {REFOPS_CONV, REFOPS_CONV_BACKWARD_DATA,
                                          REFOPS_CONV_BACKWARD_FILTER};
    refops_geometry geometry = {.spatial_rank = (int)number(command, RANK, 2, 3)};
    read_geometry(command, &geometry);
    const char *in_layout = LAYOUTS[read_layout(command, IN_LAYOUT, geometry.spatial_rank)];
    const char *out_layout = LAYOUTS[read_layout(command, OUT_LAYOUT, geometry.spatial_rank)];
    const char *filter_layout =
        FILTER_LAYOUTS[read_layout(command, FILTER_LAYOUT, geometry.spatial_rank)];
    const bool is_transposed = choice(command, MODE, (const char *[]){"conv", "trans", NULL});
    if (is_transposed) {
        deduce_transposed_outputs(command, &geometry);
        exchange_ends(&geometry);
    } else {
        apply_pad_mode(command, &geometry);
        deduce_outputs(&geometry);
    }

    const int64_t mask = number(command, PASSES, 0, 7), passes = mask ? mask : 7;
    const bool has_bias = number(command, BIAS, 0, IMPORT_LARGEST);
    const bool is_integer = command->type->is_integer;
    const bool allows_tf32 =
        number(command, MATH_TYPE, -1, 1) == 0 && command->type->id == REFOPS_F32;
    if (has_bias && is_integer)
        refuse_value(command, BIAS, "an 8-bit bias has no case");
    for (int bit = 0; bit < 3 && command->error.status == REFOPS_OK; bit++) {
        const refops_op op = OP_OF_BIT[bit];
        if (!(passes >> bit & 1))
            continue;
        struct draft draft;
        draft_start(&draft, is_transposed ? transposed_pass(op) : op, &geometry);
        draft_set(&draft, "layout", is_transposed ? out_layout : in_layout);
        draft_set(&draft, "dst_layout", is_transposed ? in_layout : out_layout);
        draft_set(&draft, "filter_layout", filter_layout);
        draft_set_sizes(&draft, &geometry);
        draft_set(&draft, "dtype", command->type->name);
        draft_set(&draft, "bias", has_bias && op == REFOPS_CONV ? "auto" : "");
        draft_set(&draft, "operands", allows_tf32 ? "tf32" : "");
        if (is_integer && (op != REFOPS_CONV || is_transposed))
            import_refuse(import, "convint8 is mapped only with -m conv -F 1");
        else
            import_add(import, &draft);
        if (has_bias && op == REFOPS_CONV_BACKWARD_FILTER)
            import_add_bias_gradient(import, &draft, is_transposed ? ROLE_SRC : ROLE_DST_GRAD, "");
        else if (has_bias && op != REFOPS_CONV && !(passes >> 2 & 1))
            import_refuse(import, "the gradient of the bias, but with the filter's (-F 4)");
    }
}

/* --input is N x C x [D x] H x W, and then perhaps a layout or strides. Returns the layout. */
static const char *read_pool_input(struct command *command, const char *value,
                                   refops_geometry *geometry)
{
    const char *comma = strchr(value, ',');
    char text[128];
    struct shape lengths;
    snprintf(text, sizeof text, "%.*s", (int)strcspn(value, ","), value);
    bool is_valid = read_list(text, &lengths) && lengths.rank >= 4 && lengths.rank <= 5;
    for (int i = 0; is_valid && i < lengths.rank; i++)
        is_valid = lengths.size[i] >= 1 && lengths.size[i] <= IMPORT_LARGEST;
    if (!is_valid) {
        geometry->spatial_rank = 0;
        refuse_value(command, INPUT + 2, "not 4 or 5 sizes");
        return "";
    }
    const char *layout = "";
    for (int i = lengths.rank - 4; comma && !layout[0] && i < 4; i += 2)
        if (word_equals(comma + 1, LAYOUTS[i]) || strides_are_dense(comma + 1, &lengths, i >= 2))
            layout = LAYOUTS[i];
    if (comma && !layout[0])
        refuse_value(command, INPUT + 2, "not dense with channels first or last");

    /* In this form -D and -H describe the gradients, and -n and -c are gone. */
    static const unsigned OTHERS[] = {BATCH, IN_CHANNELS, INPUT, INPUT + 1};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (command->values[OTHERS[i]] != command->flags[OTHERS[i]]->preset)
            refuse_value(command, OTHERS[i], "it is not mapped beside --input");

    command->values[INPUT + 2] = NULL;
    geometry->spatial_rank = lengths.rank - 2;
    read_geometry(command, geometry);
    geometry->batch = lengths.size[0];
    geometry->src_channels = lengths.size[1];
    for (int i = 0; i < geometry->spatial_rank; i++)
        first_axis(geometry)[i].input = lengths.size[2 + i];
    return layout;
}

static void import_pool(struct import *import, struct command *command)
{
    static const char *const MODES[] = {"max", "avg_exclude_pad", "avg"};
    refops_geometry geometry = {.spatial_rank = (int)number(command, RANK, 2, 3)};
    const char *input = command->values[INPUT + 2], *layout = "";
    if (input && strchr(input, 'x'))
        layout = read_pool_input(command, input, &geometry);
    else /* the older form, with a flag for each size */
        read_geometry(command, &geometry);
    choice(command, PAD_MODE, (const char *[]){"default", NULL});
    const char *mode = MODES[choice(command, MODE, (const char *[]){"max", "avg", "avg_in", NULL})];
    const int64_t passes = number(command, PASSES, 0, 3);
    if (command->error.status != REFOPS_OK)
        return;
    deduce_outputs(&geometry);
    for (int bit = 0; bit < 2; bit++) {
        if (passes && !(passes >> bit & 1))
            continue;
        struct draft draft;
        draft_start(&draft, bit ? REFOPS_POOL_BACKWARD : REFOPS_POOL, &geometry);
        draft_set(&draft, "layout", layout);
        draft_set_sizes(&draft, &geometry);
        draft_set(&draft, "dtype", command->type->name);
        draft_set(&draft, "mode", mode);
        import_add(import, &draft);
    }
}

static bool is_program(const char *word)
{
    return word_ends(word, "MIOpenDriver") || word_ends(word, "MIOpenDriver:") ||
           word_ends(word, "MIOpenDriver.exe");
}

static const char *const NAMES[] = {"conv",      "pool",      "convfp16", "poolfp16",
                                    "convbfp16", "poolbfp16", "convint8", NULL};

/* words[0] is the driver's first argument. */
static void import_command(struct import *import, int count, char **words)
{
    static const refops_dtype DTYPES[] = {REFOPS_F32, REFOPS_F16, REFOPS_BF16, REFOPS_I8};
    const int found = word_find(words[0], NAMES);
    if (found < 0) {
        import_refuse(import, "MIOpenDriver %.40s has no case", words[0]);
        return;
    }
    struct command command = {.is_conv = found % 2 == 0, .type = dtype_of(DTYPES[found / 2])};
    read_flags(&command, count - 1, words + 1);
    if (command.error.status == REFOPS_OK)
        (command.is_conv ? import_conv : import_pool)(import, &command);
    if (command.error.status != REFOPS_OK)
        import_refuse(import, "MIOpenDriver %s: %s", words[0], command.error.message);
}

/* Prose may name the program too, and a command may be pasted without it. */
bool miopen_starts_at(int count, char *const *words, int i)
{
    const char *next = i + 1 < count ? words[i + 1] : "";
    const bool has_flag = next[0] == '-' && next[1];
    const bool is_ours = word_starts(words[i], "conv") || word_starts(words[i], "pool");
    if (i == 0)
        return is_ours && has_flag;
    if (!has_flag && !is_ours)
        return false;
    if (!is_program(words[i - 1])) /* as in "$DRIVER conv -n 1", but not "-m conv -g 1" */
        return words[i - 1][0] != '-' && word_find(words[i], NAMES) >= 0 && is_miopen_flag(next);
    return has_flag || !next[0] || ends_command(next) || strchr("<>", next[next[0] == '2']) ||
           lost_argument((int)min64(count - i - 1, 2), words + i + 1);
}

void import_miopen(struct import *import, int count, char **words)
{
    for (int start = 0, end = 0; start < count; start = end) {
        end = start + 1;
        while (end < count && !miopen_starts_at(count, words, end))
            end++;
        if (miopen_starts_at(count, words, start))
            import_command(import, end - start, words + start);
    }
}
