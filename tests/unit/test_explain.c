/* Reads back what `explain` prints, as a person would. Each operand must be what lies in memory at
 * its printed offset, and the printed terms, added up by GMP, must give the reference. */
#include "explain/narrator.h"
#include "explain/slice.h"
#include "support/any_case.h"
#include "support/cases.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const CASES[] = {
    "conv src=1x4x5x5 filter=2x2x3x3 groups=2 pad=1 stride=2 bias=2 residual=auto data=normal",
    "conv src=1x3x3x3x4 filter=2x2x2x3x4 layout=ndhwc pad=1 flip=1 dtype=f16 act=tanh data=normal",
    "conv src=1x2x3x3x4 filter=4x8x2x2 layout=nchw4c dtype=bf16 act=relu clamp_max=2 data=normal",
    "conv src=1x3x9 filter=2x3x3 dilation=2 pad=2 act=hswish data=wide",
    ("conv src=1x3x4x4 filter=2x3x3x3 pad=1 bias=2 dtype=u8 src_zero=120 filter_zero=131 "
     "dst_zero=9 src_scale=0.3 dst_scale=200"),
    "conv src=1x3x4x4 filter=2x3x2x2 bias=2 dtype=i8",
    "conv_backward_data src=1x4x5x5 filter=4x2x3x3 groups=2 stride=2 pad=1 bias=4 data=normal",
    "conv_backward_filter src=2x2x5x5 filter=2x2x2x3 stride=2 pad=1 flip=1 dtype=f16 data=normal",
    "pool src=1x2x5x5 window=3 stride=2 pad=1 index=image data=negative",
    "pool src=1x6x6x2 layout=nhwc mode=avg window=3 stride=2 pad=1 ceil=1 data=normal",
    "pool src=1x1x3x3x3 mode=avg_exclude_pad window=2 pad=1 dtype=f16 clamp_min=0 data=normal",
    "pool src=1x2x5x5 mode=avg window=3 pad=1 dtype=u8 src_zero=77",
    "pool_backward src=1x2x5x5 window=3 stride=1 pad=1 data=normal",
    "pool_backward src=1x2x5x5 window=2 stride=1 ties=any data=ties",
    "pool_backward src=1x2x5x5 mode=avg_exclude_pad window=3 stride=1 pad=1 data=normal",
    ("convpool src=1x2x6x6 filter=2x2x3x3 bias=2 act=sigmoid pool_mode=avg pool_window=3 "
     "pool_pad=1 data=normal"),
    "convpool src=1x2x6x6 filter=2x2x2x2 act=relu pool_window=2 pool_pad=1 dtype=f16 data=normal",
    ("convpool src=1x2x5x5 filter=1x2x2x2 dtype=i8 dst_scale=300 dst_zero=5 pool_mode=avg "
     "pool_window=3 pool_pad=1"),
    "elemwise a=2x1x3 b=4x1 fn=mul data=normal",
    "elemwise a=2x3 b=3 fn=add_sigmoid dtype=f16 data=normal",
    "elemwise a=7 fn=hswish data=normal",
    "reduce a=2x3x2x1x2x3 fn=sum axes=0,2,5 data=normal",
    "reduce a=3x5 fn=mean axes=1 dtype=f16 data=normal",
    "reduce a=5x3 fn=max axes=0 data=normal",
    "reduce a=5x3 fn=min axes=0 dtype=i8",
    ("conv_transpose src=1x4x3x4 filter=4x3x3x2 stride=2 pad=1 out_pad=1x0 groups=2 bias=auto "
     "data=normal"),
    "conv src=1x2x4x5 filter=3x2x3x3 pad=2 pad_end=1x-1 pad_mode=reflect data=normal",
    "conv_backward_data src=1x2x4x5 filter=3x2x3x3 pad=2 pad_mode=replicate data=normal",
    "adaptive_pool src=1x2x5x7 out=3x4 index=image data=normal",
    "adaptive_pool src=1x2x5x3 out=3x4 mode=avg data=normal",
    "adaptive_pool_backward src=1x2x5x3 out=3x7 data=normal",
    "adaptive_pool_backward src=1x2x5x7 out=3x4 mode=avg data=normal",
};

enum { MOST_CELLS = 16, MOST_PIXELS = 64 };

struct reader {
    const struct problem *problem;
    const int64_t *at;
    bool recomputes; /* and does not only check the operands */
    bool in_table, in_convolution;
    struct rational_sum sum;
    double maximum, arguments[2], printed_result;
    long divisor;
    double convolved[MOST_PIXELS];
    int convolutions, pooled;
};

static double activate(struct act act, double x, const struct dtype *type)
{
    if (!fn_is_inexact(act.fn))
        return act.fn == REFOPS_RELU ? fmax(x, 0) : x;
    return rational_activation(act, x, type->format, TIES_TO_EVEN);
}

static double clamp(double x, const refops_clamp *bounds)
{
    return fmin(fmax(x, bounds->has_min ? bounds->min : x),
                bounds->has_max ? bounds->max : INFINITY);
}

static void scale_sum(struct rational_sum *sum, double factor, double divisor)
{
    mpq_t by;
    mpq_init(by);
    mpq_set_d(by, factor);
    mpq_mul(sum->total, sum->total, by);
    mpq_set_d(by, divisor);
    mpq_div(sum->total, sum->total, by);
    mpq_clear(by);
}

static double take_sum(struct reader *reader, const struct dtype *type)
{
    const double total = rational_sum_finish(&reader->sum, type, TIES_TO_EVEN);
    rational_sum_start(&reader->sum);
    return total;
}

static double finish_convolution(struct reader *reader)
{
    const struct conv *conv = &reader->problem->conv;
    const refops_quant *quant = &conv->params.quant;
    const struct dtype *type = conv_output(conv)->type;
    if (quant->dst_scale == 0)
        return clamp(activate(conv_act(conv), take_sum(reader, type), type), &conv->params.clamp);
    scale_sum(&reader->sum, (double)quant->src_scale * quant->filter_scale, quant->dst_scale);
    const double y = take_sum(reader, dtype_of(REFOPS_I32)) + quant->dst_zero;
    return fmin(fmax(y, type->lowest), type->highest);
}

static double finish_elemwise(struct reader *reader)
{
    const refops_fn fn = reader->problem->elemwise.params.fn;
    const struct dtype *type = problem_output(reader->problem)->type;
    const double a = reader->arguments[0], b = reader->arguments[1];
    if (!fn_is_binary(fn))
        return activate(elemwise_act(&reader->problem->elemwise), a, type);
    rational_sum_add(&reader->sum, a, fn == REFOPS_MUL ? b : 1, 1);
    rational_sum_add(&reader->sum, b, fn != REFOPS_MUL, 1);
    return activate(elemwise_act(&reader->problem->elemwise), take_sum(reader, type), type);
}

static double finish(struct reader *reader)
{
    const struct problem *problem = reader->problem;
    if (problem->op->reduces && !reduction_adds(problem->elemwise.params.reduction))
        return reduce_sign(&problem->elemwise) * reader->maximum;
    if (!problem->op->pools && !problem->op->reduces)
        return problem->op->convolves ? finish_convolution(reader) : finish_elemwise(reader);
    if (problem->op->pools && problem->op->output == ROLE_DST &&
        problem->pool.params.mode == REFOPS_POOL_MAX)
        return clamp(reader->maximum, &problem->pool.params.clamp);
    scale_sum(&reader->sum, 1, (double)reader->divisor);
    return clamp(take_sum(reader, problem_output(problem)->type), &problem->pool.params.clamp);
}

static double read_number(const char *text, const struct dtype *type)
{
    char *end = NULL;
    const double value = type->is_integer ? strtod(text, &end) : strtof(text, &end);
    ck_assert_msg(end != text, "'%s' is no number", text);
    return value;
}

/* Takes the cells of one operand. Padding, and a tap on no output, count as 0. */
static double read_operand(const struct reader *reader, char ***cells, bool has_stored,
                           bool *is_padding)
{
    const char *name = *(*cells)++, *offset = *(*cells)++;
    const char *stored = has_stored ? *(*cells)++ : NULL, *value = *(*cells)++;
    *is_padding = strcmp(offset, "-") == 0;
    if (*is_padding)
        return 0;

    const struct view *view = problem_view(
        reader->problem, role_named(text_of("%.*s", (int)strcspn(name, "["), name).text));
    int64_t at[REFOPS_MAX_RANK] = {0};
    ck_assert_int_eq(coordinates_parse(name, view, at, NULL), REFOPS_OK);
    ck_assert_int_eq(view_offset(view, at), strtol(offset, NULL, 10));
    const double in_memory = dtype_load_at(view->type, view->data, view_offset(view, at));
    const double printed = read_number(value, view->type);
    ck_assert_msg(same_number(printed, in_memory - (view->zeros ? view->zeros[at[0]] : view->zero)),
                  "%s is not %s", name, value);
    ck_assert(!stored || read_number(stored, view->type) == in_memory);
    return printed;
}

static void read_product(struct reader *reader, char **cells)
{
    const struct conv *conv = &reader->problem->conv;
    const bool is_addend = strncmp(*cells, "bias", 4) == 0 || strncmp(*cells, "residual", 8) == 0;
    bool is_padding = false, unused = false;
    const double x = read_operand(reader, &cells, conv->src.zero, &is_padding);
    const double w =
        is_addend ? 1
                  : read_operand(reader, &cells, conv->filter.zero || conv->filter.zeros, &unused);
    if (!is_addend && !is_padding && reader->recomputes)
        ck_assert(strtod(*cells, NULL) == x * w);
    if (!is_padding)
        rational_sum_add(&reader->sum, x, w, 1);
}

static void read_gradient(struct reader *reader, char **cells)
{
    const struct view *output = problem_output(reader->problem);
    bool is_padding = false;
    const double gradient = read_operand(reader, &cells, false, &is_padding);
    if (reader->problem->pool.params.mode != REFOPS_POOL_MAX)
        rational_sum_add(&reader->sum, gradient, 1, strtol(cells[0], NULL, 10));
    else if (strcmp(cells[1], "-") != 0)
        rational_sum_add(&reader->sum, read_number(cells[1], output->type), 1, 1);
    if (reader->problem->pool.params.mode == REFOPS_POOL_MAX && reader->recomputes)
        ck_assert_int_eq(strcmp(cells[1], "-") != 0,
                         strcmp(cells[0], element_name("src", output, reader->at).text) == 0);
}

static void read_pixel(struct reader *reader, char **cells)
{
    bool is_padding = false;
    double x = 0;
    if (strstr(*cells, " pads at ")) {
        x = strtod(*cells, NULL) * strtod(strrchr(*cells, ' '), NULL);
    } else if (reader->problem->op->convolves) {
        is_padding = cells[1][0] == 'p';
        x = is_padding ? 0 : read_number(cells[1], reader->problem->conv.dst.type);
        if (!is_padding && reader->recomputes)
            ck_assert(x == reader->convolved[reader->pooled++]);
    } else {
        x = read_operand(reader, &cells, false, &is_padding);
    }
    if (!is_padding) {
        reader->maximum = fmax(reader->maximum, reduce_sign(&reader->problem->elemwise) * x);
        rational_sum_add(&reader->sum, x, 1, 1);
    }
}

/* Two or more blanks separate cells. */
static void read_row(struct reader *reader, char *rest)
{
    char *cells[MOST_CELLS];
    for (int i = 0; i < MOST_CELLS; i++) {
        cells[i] = rest + strspn(rest, " ");
        char *gap = strstr(cells[i], "  ");
        rest = gap ? gap + 1 : cells[i] + strlen(cells[i]);
        if (gap)
            *gap = '\0';
    }
    const struct op *op = reader->problem->op;
    char **operands = cells + 1;
    bool is_padding = false;
    if (op->id == REFOPS_ELEMWISE)
        reader->arguments[cells[0][0] == '2'] = read_operand(reader, &operands, false, &is_padding);
    else if (reader->in_convolution || (op->convolves && !op->pools))
        read_product(reader, operands);
    else if (op_is_pool_gradient(op))
        read_gradient(reader, operands);
    else
        read_pixel(reader, operands);
}

static void read_line(struct reader *reader, char *line)
{
    const char *text = line + strspn(line, " ");
    if (text == line) { /* a heading */
        if (reader->in_convolution && reader->recomputes)
            reader->convolved[reader->convolutions++] = finish_convolution(reader);
        reader->in_convolution = strncmp(line, "Convolution for", 15) == 0;
    }
    reader->in_table = *text == '#' || (reader->in_table && *text >= '1' && *text <= '9');
    if (reader->in_table && *text != '#')
        read_row(reader, line);
    else if (strncmp(text, "The divisor is ", 15) == 0)
        reader->divisor = strtol(text + 15, NULL, 10);
    else if (strstr(text, "; accepted:"))
        reader->printed_result =
            read_number(strchr(text, '=') + 1, problem_output(reader->problem)->type);
}

static void check_element(const struct problem *problem, const int64_t *at, double reference,
                          bool recomputes, const char *line)
{
    char *printed = NULL;
    size_t size = 0;
    struct writer writer = {.out = open_memstream(&printed, &size)};
    const struct actual none = {0};
    const struct story story = {problem, &none, at, true, &writer};
    ck_assert_int_eq(story_tell(&story, NULL), REFOPS_OK);
    fclose(writer.out);

    struct reader reader = {
        problem, at, recomputes, .maximum = -INFINITY, .printed_result = 12345, .divisor = 1};
    rational_sum_start(&reader.sum);
    char *state = NULL;
    for (char *next = strtok_r(printed, "\n", &state); next; next = strtok_r(NULL, "\n", &state))
        read_line(&reader, next);
    const double recomputed = recomputes ? finish(&reader) : reference;
    ck_assert_msg(same_number(reader.printed_result, reference) &&
                      same_number(recomputed + 0.0, reference + 0.0),
                  "%s at %s: the reference is %.9g, but it prints %.9g, and its terms give %.9g",
                  line, problem_coordinates(problem, at).text, reference, reader.printed_result,
                  recomputed);
    mpq_clear(reader.sum.total);
    free(printed);
}

START_TEST(printed_terms_give_the_reference)
{
    struct case_data data;
    struct expected expected;
    load_case(&data, CASES[_i]);
    ck_assert_int_eq(expected_compute(&expected, &data.problem, NULL, NULL), REFOPS_OK);
    const struct view *reference = &expected.outputs[OUTPUT_MAIN].value;
    for (int64_t i = 0; i < view_count(reference);
         i += 1 + view_count(reference) / test_rounds(40)) {
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&reference->dims, i, at);
        check_element(&data.problem, at, view_get(reference, at), true, CASES[_i]);
    }
    expected_free(&expected);
    case_release(&data);
}
END_TEST

START_TEST(every_operator_has_a_case)
{
    bool found = false;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        struct case_spec spec;
        parse_case(&spec, CASES[i]);
        found |= (int)spec.op == _i;
    }
    ck_assert(found);
}
END_TEST

START_TEST(random_cases_print_what_is_in_memory)
{
    for (int round = 0; round < test_rounds(120); round++) {
        struct sketch_line line;
        struct case_data data;
        any_random_case(8, round, &line);
        load_case(&data, line.text);
        const struct problem *problem = &data.problem;
        const struct view *output = problem_output(problem);
        int64_t at[REFOPS_MAX_RANK] = {0};
        shape_unravel(&output->dims, round % 2 ? view_count(output) - 1 : view_count(output) / 2,
                      at);
        if (story_taps(problem) <= 500)
            check_element(problem, at, problem_element(problem, output->role, at, NULL).value,
                          false, line.text);
        case_release(&data);
    }
}
END_TEST

/* A pooling under another id stands for an operator that was added as a row. */
START_TEST(an_operator_without_a_formula_is_not_told_as_another)
{
    struct case_data data;
    load_case(&data, "pool src=1x1x2x2 window=2 data=ramp");
    struct op added = *data.problem.op;
    added.id = (refops_op)OP_COUNT;
    added.name = "added";
    added.summary = "its summary";
    struct problem problem = data.problem;
    problem.op = &added;

    char printed[512] = "";
    struct writer writer = {.out = fmemopen(printed, sizeof printed, "w")};
    const struct story story = {&problem, &(struct actual){0}, (int64_t[REFOPS_MAX_RANK]){0}, true,
                                &writer};
    ck_assert_int_eq(story_tell(&story, NULL), REFOPS_OK);
    fclose(writer.out);
    ck_assert_str_eq(printed, "\nFormula\n  dst[0,0,0,0] is an element of added: its summary.\n"
                              "\nResult\n  dst[0,0,0,0] = 4; accepted: only 4\n");
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, printed_terms_give_the_reference, 0, sizeof CASES / sizeof *CASES);
    tcase_add_loop_test(tests, every_operator_has_a_case, 0, OP_COUNT);
    tcase_add_test(tests, random_cases_print_what_is_in_memory);
    tcase_add_test(tests, an_operator_without_a_formula_is_not_told_as_another);
}
