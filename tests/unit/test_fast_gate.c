/* The vector code gets nothing that it does not know. Each test changes a resolved problem as a
 * later release might. */
#include "core/integer.h"
#include "fast/operators.h"
#include "support/cases.h"
#include "support/same_bytes.h"
#include "support/test.h"

#include <string.h>

#define CONV "conv src=1x4x9 filter=4x4x3 dtype=i8"
#define POOL "pool src=1x4x19 window=2 index=image"
#define CONVPOOL "convpool src=1x4x19 filter=4x4x3 pool_window=2"
#define ELEMWISE "elemwise a=40 b=40 fn=add"

struct field {
    const char *line;
    size_t offset, bytes;
};
#define FIELD(line, member)                                                                        \
    {                                                                                              \
        line, offsetof(struct problem, member), sizeof((struct problem){0}.member)                 \
    }

static void load_accelerated(struct case_data *data, const char *line)
{
    load_case(data, line);
    ck_assert_msg(fast_operator_for(&data->problem), "%s is declined", line);
}

static const struct field RESERVED[] = {
    FIELD(CONV, options.reserved),
    FIELD(CONV, conv.params.reserved),
    FIELD(CONV, conv.params.quant.reserved),
    FIELD(POOL, pool.params.reserved),
    FIELD(CONVPOOL, conv.params.reserved),
    FIELD(CONVPOOL, pool.params.reserved),
    FIELD(ELEMWISE, elemwise.params.reserved),
};

START_TEST(a_new_key_goes_to_the_plain_loops)
{
    struct case_data data;
    load_accelerated(&data, RESERVED[_i].line);
    char *bytes = (char *)&data.problem + RESERVED[_i].offset;
    for (size_t i = 0; i < RESERVED[_i].bytes; i++) {
        bytes[i] = 1;
        ck_assert_msg(!fast_operator_for(&data.problem), "byte %zu is not looked at", i);
        bytes[i] = 0;
    }
    bytes[0] = 1;
    ck_assert_int_eq(case_allocate_outputs(&data, NULL), REFOPS_OK);
    struct counters counters = {0};
    const struct route route = {.kernels = kernels_best(), .counters = &counters, .shrink = 1};
    const struct targets targets = {ROLE_DST, problem_output(&data.problem), NULL, NULL};
    ck_assert_int_eq(route_compute(&route, &data.problem, &targets, NULL), REFOPS_OK);
    ck_assert_int_eq(counters.plain, view_count(targets.value));
    case_release(&data);
}
END_TEST

static const struct field WORDS[] = {
    FIELD(CONV, options.math),         FIELD(CONV, options.round),
    FIELD(CONV, options.nan),          FIELD(CONV, options.acc),
    FIELD(CONV, options.operands),     FIELD(CONV, options.transform),
    FIELD(CONV, conv.params.act),      FIELD(CONV, conv.params.quant.requant),
    FIELD(POOL, pool.params.mode),     FIELD(POOL, pool.params.index),
    FIELD(POOL, pool.params.ties),     FIELD(CONVPOOL, conv.params.act),
    FIELD(CONVPOOL, pool.params.mode), FIELD(ELEMWISE, elemwise.params.fn),
};

START_TEST(a_new_word_is_declined)
{
    struct case_data data;
    load_accelerated(&data, WORDS[_i].line);
    for (int value = MAX_NAMES - 1; value <= MAX_NAMES; value++) {
        memcpy((char *)&data.problem + WORDS[_i].offset, &value, WORDS[_i].bytes);
        ck_assert(!fast_operator_for(&data.problem));
    }
    case_release(&data);
}
END_TEST

START_TEST(new_operators_tensors_dtypes_and_paddings_are_declined)
{
    struct case_data data;
    load_accelerated(&data, CONV);
    struct problem problem = data.problem;
    struct op op = *problem.op;
    struct dtype type = *problem.conv.filter.type;
    problem.op = &op;
    problem.conv.filter.type = &type;
    ck_assert(fast_operator_for(&problem));
    switch (_i) {
    case 0: op.id = (refops_op)OP_COUNT; break;
    case 1: op.tensors[1].role = ROLE_FILTER_GRAD; break;
    case 2: type.id = (refops_dtype)(DTYPE_LAST + 1); break;
    case 3: type = *dtype_of(REFOPS_F32); break; /* floats with integers */
    default: problem.conv.params.pad_mode = (refops_pad_mode)(REFOPS_PAD_CIRCULAR + 1); break;
    }
    ck_assert(!fast_operator_for(&problem));
    case_release(&data);
}
END_TEST

/* Released programs may leave anything there, so no key can live there either. */
START_TEST(padding_is_not_a_key)
{
    struct case_data data;
    load_accelerated(&data, ELEMWISE);
    memset(&data.problem.elemwise.params.fn + 1, 0x45, sizeof(int64_t) - sizeof(refops_fn));
    struct comparison comparison = {0};
    ck_assert(fast_operator_for(&data.problem));
    ck_assert_msg(same_bytes(&data.problem, 0, &comparison), "%s", comparison.failure);
    case_release(&data);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_new_key_goes_to_the_plain_loops, 0, COUNT_OF(RESERVED));
    tcase_add_loop_test(tests, a_new_word_is_declined, 0, COUNT_OF(WORDS));
    tcase_add_loop_test(tests, new_operators_tensors_dtypes_and_paddings_are_declined, 0, 5);
    tcase_add_test(tests, padding_is_not_a_key);
}
