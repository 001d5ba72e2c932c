/* Intervals hold what legal kernels give, and little more. */
#include "core/names.h"
#include "numeric/activation.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <math.h>

enum { MOST_TERMS = 160 };

/* One way to be a correct kernel. */
struct machine {
    const struct numerics *numerics;
    enum rounding rule;
    bool fused;
    enum { CHAIN, TREE, ALIGNED_BLOCKS } adder;
};

static double flushed(const struct machine *machine, double x, const struct format *format)
{
    return machine->numerics->ftz && fabs(x) < format->least_normal ? 0 : x;
}

static double in_acc(const struct machine *machine, double x)
{
    const struct format *acc = machine->numerics->acc;
    return flushed(machine, round_to_format(x, acc, machine->rule), acc);
}

static double as_operand(const struct machine *machine, double x, const struct dtype *type)
{
    const struct format *format = machine->numerics->operands;
    x = flushed(machine, x, type->format);
    return format ? flushed(machine, round_to_format(x, format, machine->rule), format) : x;
}

/* A matrix unit: four terms and the total are cut to the precision of the largest, and added. */
static double add_aligned(const struct machine *machine, double total, const double *terms,
                          int count)
{
    double largest = fabs(total);
    for (int i = 0; i < count; i++)
        largest = fmax(largest, fabs(terms[i]));
    if (largest == 0)
        return 0;
    const double last_bit = ldexp(machine->numerics->acc->eps, ilogb(largest));
    double block = trunc(total / last_bit);
    for (int i = 0; i < count; i++)
        block += trunc(terms[i] / last_bit);
    return in_acc(machine, block * last_bit);
}

static double add_up(const struct machine *machine, double *terms, int count)
{
    double total = 0;
    for (int i = 0; i < count && (!machine->fused || machine->adder == TREE); i++)
        terms[i] = in_acc(machine, terms[i]);
    for (int i = 0; i < count && machine->adder == CHAIN; i++)
        total = in_acc(machine, add_to_odd(total, terms[i]));
    for (int i = 0; i < count && machine->adder == ALIGNED_BLOCKS; i += 4)
        total = add_aligned(machine, total, terms + i, count - i < 4 ? count - i : 4);
    if (machine->adder != TREE)
        return total;
    for (int width = 1; width < count; width *= 2)
        for (int i = 0; i + width < count; i += 2 * width)
            terms[i] = in_acc(machine, add_to_odd(terms[i], terms[i + width]));
    return terms[0];
}

/* Shuffled, or sorted either way, which makes the partial sums as large as they get. */
static void reorder(double *terms, int count, int order, uint64_t *seed)
{
    for (int i = 1; i < count; i++) {
        for (int j = i; j > 0; j--) {
            const bool swap = order == 0 ? random_between(seed, 0, j) != 0
                                         : (terms[j] < terms[j - 1]) == (order == 1);
            if (!swap)
                break;
            const double term = terms[j];
            terms[j] = terms[j - 1];
            terms[j - 1] = term;
        }
    }
}

static struct machine random_machine(const struct layer *layer, uint64_t *seed)
{
    struct machine machine = {.numerics = &layer->problem.numerics};
    machine.rule = random_bits(seed) & 1 ? TIES_TO_EVEN : TOWARD_ZERO;
    machine.fused = random_bits(seed) & 1;
    machine.adder = random_between(seed, CHAIN, ALIGNED_BLOCKS);
    return machine;
}

/* Pixel `pixel` of a 1x1 convolution with one output channel, before it is stored. */
static double convolve(const struct layer *layer, const struct machine *machine, int64_t pixel,
                       uint64_t *seed)
{
    const struct dtype *type = layer->problem.conv.src.type;
    const int count = (int)layer_count(layer, ROLE_FILTER);
    double terms[MOST_TERMS + 1] = {0};
    for (int i = 0; i < count; i++)
        terms[i] =
            as_operand(machine, layer_get(layer, ROLE_SRC, i * layer->problem.conv.w.input + pixel),
                       type) *
            as_operand(machine, layer_get(layer, ROLE_FILTER, i), type);
    const double bias = flushed(machine, layer_get(layer, ROLE_BIAS, 0), type->format);
    const bool late = type->id != REFOPS_F32 && random_bits(seed) & 1;
    terms[count] = late ? 0 : bias;
    reorder(terms, count + 1, (int)random_between(seed, 0, 2), seed);
    const double total = add_up(machine, terms, count + 1);
    if (!late)
        return total;
    return (
        float)(flushed(machine, round_to_format(total, type->format, TIES_TO_EVEN), type->format) +
               bias);
}

static void expect_inside(struct layer *layer, const struct machine *machine, double unstored)
{
    const struct format *format = problem_output(&layer->problem)->type->format;
    const double got = flushed(machine, round_to_format(unstored, format, TIES_TO_EVEN), format);
    const struct range range = layer_range(layer, 0);
    if (!range_accepts(range, got))
        ck_abort_msg("%s: %a is outside [%a, %a]", layer->text, got, range.lo, range.hi);
}

static const char *const SETTINGS[] = {
    "dtype=f32",
    "dtype=f16",
    "dtype=bf16",
    "dtype=f16 acc=f16",
    "dtype=bf16 acc=bf16",
    "operands=tf32",
    "operands=bf16 ftz=1",
    "operands=f16",
    "dtype=f16 ftz=1",
    "ftz=1",
    "dtype=f16 acc=f16 ftz=1",
};
enum { SETTING_COUNT = sizeof SETTINGS / sizeof *SETTINGS };

enum data { SIGNED, POSITIVE, FEW_BITS, WIDE_TIMES_ONE };

/* The last two give sums whose intervals collapse, or nearly do. */
static void fill(const struct layer *layer, enum data data, uint64_t *seed)
{
    for (enum role role = 0; role < ROLE_DST; role++) {
        for (int64_t i = 0; i < layer_count(layer, role); i++) {
            const struct format *format = problem_view(&layer->problem, role)->type->format;
            double x = data == POSITIVE ? random_unit(seed) : 4 * random_unit(seed) - 2;
            if (data == FEW_BITS)
                x = round(x * 4) / 4;
            if (data == WIDE_TIMES_ONE)
                x = role == ROLE_FILTER ? copysign(i < 3, x) : round(x * 0x1p20) * 0x1p-20;
            layer_put(layer, role, i, round_to_format(x, format, TIES_TO_EVEN));
        }
    }
}

START_TEST(every_order_and_adder_stays_inside)
{
    uint64_t seed = 30 + _i;
    int judged = 0;
    for (int round = 0; round < test_rounds(200); round++) {
        const int count = (int)random_between(&seed, 1, round % 8 < 2 ? MOST_TERMS : 9);
        struct layer layer;
        layer_open(&layer, "conv src=1x%dx1 filter=1x%dx1 bias=1 %s", count, count, SETTINGS[_i]);
        fill(&layer, round % 4, &seed);
        if (round % 3 == 0)
            layer_fill(&layer, &seed, (int)random_between(&seed, 0, 4));
        const bool is_judged = !range_is_unjudged(layer_range(&layer, 0));
        judged += is_judged;
        for (int way = 0; way < 12 && is_judged; way++) {
            const struct machine machine = random_machine(&layer, &seed);
            expect_inside(&layer, &machine, convolve(&layer, &machine, 0, &seed));
        }
        layer_close(&layer);
    }
    ck_assert_int_ge(judged, test_rounds(200) * 2 / 3);
}
END_TEST

START_TEST(fused_kernels_stay_inside_whether_or_not_they_narrow)
{
    uint64_t seed = 50 + _i;
    for (int round = 0; round < test_rounds(200); round++) {
        const refops_fn act = some_activation(round);
        const int window = (int)random_between(&seed, 1, 5),
                  is_average = (int)random_between(&seed, 0, 1);
        struct layer layer;
        layer_open(&layer,
                   "convpool src=1x3x%d filter=1x3x1 bias=1 act=%s pool_window=%d pool_mode=%s %s",
                   window, FUNCTIONS[act].name, window, MODE_NAMES[is_average], SETTINGS[_i]);
        fill(&layer, round % 3 ? SIGNED : FEW_BITS, &seed);
        for (int way = 0; way < 12; way++) {
            const struct machine machine = random_machine(&layer, &seed);
            const struct format *between =
                way % 2 ? layer.problem.pool.dst.type->format : &FORMAT_F32;
            double stages[5], most = -INFINITY;
            for (int i = 0; i < window; i++) {
                const double sum =
                    round_to_format(convolve(&layer, &machine, i, &seed), between, TIES_TO_EVEN);
                stages[i] =
                    round_to_format(activation_sequential(conv_act(&layer.problem.conv), sum),
                                    between, TIES_TO_EVEN);
                most = fmax(most, stages[i]);
            }
            const double mean =
                in_acc(&machine, add_up(&machine, stages, window) * in_acc(&machine, 1.0 / window));
            expect_inside(&layer, &machine, is_average ? mean : most);
        }
        layer_close(&layer);
    }
}
END_TEST

START_TEST(intervals_by_hand)
{
    static const struct {
        const char *keys, *src, *filter, *bias;
        struct range range;
    } ROWS[] = {
        /* M = 2^24 - 1 collapses. M = 2^24 has E = 3 * 2^-23 * 2^24 = 6 and a hair. */
        {"", "16777214 1", "1", "0", {16777215, 16777215, false}},
        {"", "16777215 1", "1", "0", {16777210, 16777222, false}},
        /* Zero terms do not count: n = 1, so E = 2 * 2^-23 * M, two ulps. */
        {"", "0x1.000002p0 5", "0x1.000002p0 0", "0", {1, 0x1.000008p0, false}},
        /* 1 + 2^-12 has the tf32 neighbours 1 and 1 + 2^-10, so D = 3 * 2^-12; and 2 ulps. */
        {"operands=tf32", "0x1.001p0 0", "1", "0", {0x1.ffbff8p-1, 0x1.004004p0, false}},
        /* 2049 + 1 is 2050, but stored first it is 2048, and stays so. */
        {"dtype=f16", "2048 1", "1", "1", {2048, 2050, false}},
        {"dtype=f16", "2048 1", "1", "0", {2048, 2048, false}},
        {"dtype=f16 ftz=1", "0x1p-10 0", "0x1p-10", "0", {0, 0x1p-20, false}},
        {"", "0x1p127 -0x1p127", "2", "0", {-INFINITY, INFINITY, true}},
        {"", "inf 1", "1", "0", {INFINITY, INFINITY, false}},
        {"", "inf -0x1p127", "1 4", "0", {INFINITY, INFINITY, true}},
        {"ftz=1", "inf 1", "0x1p-140", "0", {INFINITY, INFINITY, true}},
        {"", "inf 1", "0 1", "0", {INFINITY, -INFINITY, true}},
        {"act=relu nan=any", "nan 1", "1", "0", {-INFINITY, INFINITY, true}},
        {"act=relu nan=ignore", "nan 1", "1", "0", {0, 0, false}},
        {"clamp_min=0 clamp_max=6", "16777215 1", "1", "0", {6, 6, false}},
        /* E = 32 * 2^-23 * 1 * 5 + 3 * 2^-23 * 7 = 181 * 2^-23, which is 45.25 ulps of 7.
         * The others have 128 and 512 for the 32. */
        {"transform=winograd2", "1", "3 4", "0", {7 - 45 * 0x1p-21, 7 + 45 * 0x1p-21, false}},
        {"transform=winograd4", "1", "3 4", "0", {7 - 165 * 0x1p-21, 7 + 165 * 0x1p-21, false}},
        {"transform=any", "1", "3 4", "0", {7 - 645 * 0x1p-21, 7 + 645 * 0x1p-21, false}},
        /* Subnormals: U = 32 * 2^-149 * (sqrt(2) + 5), which is 205.25 steps. Zeros stay 0. */
        {"transform=winograd2", "0x1p-149", "3 4", "0", {-198 * 0x1p-149, 212 * 0x1p-149, false}},
        {"transform=winograd2", "0", "3 4", "0", {0, 0, false}},
        {"transform=any", "inf 1", "1", "0", {-INFINITY, INFINITY, true}},
        /* In sequence 2^24 + 1 rounds back to 2^24, and so does the bias. */
        {"math=sequential", "16777216 1", "1", "1", {16777216, 16777216, false}},
    };
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        struct layer layer;
        layer_open(&layer, "conv src=1x2x1 filter=1x2x1 bias=1 %s", ROWS[i].keys);
        layer_set(&layer, ROLE_SRC, ROWS[i].src);
        layer_set(&layer, ROLE_FILTER, ROWS[i].filter);
        layer_set(&layer, ROLE_BIAS, ROWS[i].bias);
        const struct range got = layer_range(&layer, 0), want = ROWS[i].range;
        ck_assert_msg(got.lo == want.lo && got.hi == want.hi && got.nan == want.nan,
                      "row %d: [%a, %a] nan=%d", (int)i, got.lo, got.hi, got.nan);
        layer_close(&layer);
    }
}
END_TEST

START_TEST(an_infinite_weight_on_padding_may_give_nan)
{
    struct layer layer;
    layer_open(&layer, "conv src=1x1x2 filter=1x1x2 pad=1 pad_end=0");
    layer_set(&layer, ROLE_SRC, "2 3");
    layer_set(&layer, ROLE_FILTER, "inf 1");
    layer_expect(&layer, ROLE_DST, "2 inf");
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "nan inf"), REFOPS_OK);
    ck_assert_int_eq(layer_verdict(&layer, ROLE_DST, "2 nan"), REFOPS_MISMATCH);
    layer_close(&layer);
}
END_TEST

START_TEST(only_averages_by_a_power_of_two_collapse)
{
    for (int window = 2; window <= 8; window++) {
        struct layer layer;
        layer_open(&layer, "pool src=1x1x%d mode=avg window=%d", window, window);
        layer_set(&layer, ROLE_SRC, "3");
        ck_assert(range_is_single(layer_range(&layer, 0)) ==
                  (window == 2 || window == 4 || window == 8));
        ck_assert(!range_accepts(layer_range(&layer, 0), 3.00001));
        layer_close(&layer);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_order_and_adder_stays_inside, 0, SETTING_COUNT);
    tcase_add_loop_test(tests, fused_kernels_stay_inside_whether_or_not_they_narrow, 0, 6);
    tcase_add_test(tests, intervals_by_hand);
    tcase_add_test(tests, an_infinite_weight_on_padding_may_give_nan);
    tcase_add_test(tests, only_averages_by_a_power_of_two_collapse);
}
