/* A call that goes through `check --exec` reaches the kernel as it would in this process. */
#include "case/fields.h"
#include "op/resolved_call.h"
#include "refops/target.h"
#include "run/remote_call.h"
#include "suite/suite.h"
#include "support/any_case.h"
#include "support/cases.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

struct trip {
    const char *line;
    const refops_call *sent;
    FILE *frames;
    bool arrived;
};

/* Bit by bit, from the polynomial. */
static uint32_t crc32(const char *text)
{
    uint32_t crc = UINT32_MAX;
    for (; *text; text++)
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ ((crc ^ (unsigned char)*text >> bit) & 1 ? 0xedb88320 : 0);
    return ~crc;
}

static void assert_same(const struct trip *trip, const void *sent, const void *got, size_t bytes,
                        const char *what)
{
    ck_assert_msg(!sent == !got && (!sent || memcmp(sent, got, bytes) == 0), "%s: %s differs",
                  trip->line, what);
}

static void compare_tensor(const struct trip *trip, enum role role, const refops_call *call)
{
    const refops_tensor *sent = call_tensor(trip->sent, role), *got = call_tensor(call, role);
    ck_assert_msg(!sent == !got, "%s: %s", trip->line, role_name(role));
    if (!sent)
        return;
    ck_assert(sent->dtype == got->dtype && sent->rank == got->rank);
    ck_assert_pstr_eq(sent->layout, got->layout);
    assert_same(trip, sent->shape, got->shape, sent->rank * sizeof(int64_t), "a shape");
    assert_same(trip, sent->strides, got->strides, sent->rank * sizeof(int64_t), "a stride");
}

/* The per-channel arrays lie elsewhere, and how refops works is no concern of a kernel. */
static void compare_first(const struct trip *trip, const refops_call *got)
{
    refops_conv_params conv;
    refops_options options;
    memcpy(&conv, trip->sent->conv, sizeof conv);
    memcpy(&options, trip->sent->options, sizeof options);
    refops_quant *quant = &conv.quant;
    const refops_quant *its = &got->conv->quant;
    ck_assert(!quant->filter_scales == !its->filter_scales &&
              !quant->filter_zeros == !its->filter_zeros &&
              !quant->multipliers == !its->multipliers && !quant->shifts == !its->shifts);
    quant->filter_scales = its->filter_scales;
    quant->filter_zeros = its->filter_zeros;
    quant->multipliers = its->multipliers;
    quant->shifts = its->shifts;
    options.max_bytes = options.max_terms = options.threads = 0;
    assert_same(trip, &conv, got->conv, sizeof conv, "conv");
    assert_same(trip, &options, got->options, sizeof options, "options");
}

static const char *compare(void *user, const refops_call *got)
{
    struct trip *trip = user;
    compare_first(trip, got);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        compare_tensor(trip, role, got);
    for (const refops_call *sent = trip->sent; sent; sent = sent->then, got = got->then) {
        ck_assert(sent->op == got->op && !sent->then == !got->then);
        assert_same(trip, sent->pool, got->pool, sizeof *got->pool, "pool");
        assert_same(trip, sent->elemwise, got->elemwise, sizeof *got->elemwise, "elemwise");
        assert_same(trip, sent->quant, got->quant, sizeof *got->quant, "quant");
        assert_same(trip, sent->geometry, got->geometry, sizeof *got->geometry, "geometry");
    }
    trip->arrived = true;
    return NULL;
}

static int never_run(void *user, const refops_call *call, refops_error *error)
{
    (void)user, (void)call, (void)error;
    ck_abort_msg("no run was asked for");
}

static size_t receive(void *user, void *bytes, size_t count)
{
    return fread(bytes, 1, count, ((struct trip *)user)->frames);
}

static void ignore(void *user, const void *bytes, size_t count)
{
    (void)user, (void)bytes, (void)count;
}

/* Whether the target takes the call, with `more` lines after its own. */
static bool arrives(const char *line, const struct problem *problem, const refops_call *call,
                    const char *more)
{
    static unsigned char memory[64 << 20];
    struct trip trip = {line, call, tmpfile(), false};
    struct algorithm algorithm = {
        .described = {.name = "only", .usable = compare, .run = never_run, .user = &trip}};
    const struct backend backend = {
        {.algorithms = &algorithm.described, .algorithm_count = 1}, &algorithm, 1};
    struct remote_call remote;
    ck_assert(!remote_call_make(&remote, &backend, 0, problem, call, &RUNS[RUN_GUARDED], NULL));
    char text[16384];
    const int length = snprintf(text, sizeof text, "%s%s", remote.text, more);
    fprintf(trip.frames, "refops call %d %u\n%s", length, crc32(text), text);
    ck_assert(fseek(trip.frames, 0, SEEK_SET) == 0);
    refops_serve(&backend.described,
                 &(refops_target){receive, ignore, &trip, memory, sizeof memory});
    fclose(trip.frames);
    free(remote.text);
    return trip.arrived;
}

static void plan(const char *line, struct case_data *data, struct resolved_call *resolved)
{
    struct case_spec spec;
    parse_case(&spec, line);
    ck_assert_msg(!case_plan(data, &spec, NULL, NULL), "%s", line);
    ck_assert(!resolved_call_make(resolved, &data->problem, NULL));
}

static bool case_arrives(const char *line, const char *more)
{
    struct case_data data;
    struct resolved_call resolved;
    plan(line, &data, &resolved);
    const bool arrived = arrives(line, &data.problem, &resolved.call, more);
    resolved_call_free(&resolved);
    case_release(&data);
    return arrived;
}

START_TEST(cases_arrive_unchanged)
{
    struct suite suite = {0};
    ck_assert(!suite_load(&suite, "smoke", NULL));
    for (size_t i = 0; i < suite.count; i++)
        ck_assert_msg(case_arrives(suite.cases[i].line, ""), "%s", suite.cases[i].line);
    suite_free(&suite);
    for (int i = 0; i < test_rounds(300); i++) {
        struct sketch_line line;
        any_random_case(1, i, &line);
        ck_assert_msg(case_arrives(line.text, ""), "%s", line.text);
    }
}
END_TEST

/* A new key fails here until STAGE_MEMBERS in target/refops_target.c has its field. */
START_TEST(every_keys_field_arrives)
{
    const char *line = "elemwise a=4 fn=relu dtype=i8 a_scale=1";
    struct case_data data;
    struct resolved_call resolved;
    plan(line, &data, &resolved);
    for (enum key key = 0; key < KEY_COUNT; key++)
        for (resolved.call.op = 0; (int)resolved.call.op < OP_COUNT; resolved.call.op++)
            field_set(&resolved.call, key, -1 - (int)key);
    resolved.call.op = REFOPS_ELEMWISE;
    ck_assert(arrives(line, &data.problem, &resolved.call, ""));
    case_release(&data);
}
END_TEST

START_TEST(a_later_parameter_is_declined_and_a_later_remark_is_not)
{
    const char *line = "pool src=1x1x4x4 window=2";
    ck_assert(case_arrives(line, "remark 1\n"));
    ck_assert(!case_arrives(line, "pool.later 1\n"));
    ck_assert(!case_arrives(line, "src.later 1\n"));
    ck_assert(!case_arrives(line, "inputs later\n"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, cases_arrive_unchanged);
    tcase_add_test(tests, every_keys_field_arrives);
    tcase_add_test(tests, a_later_parameter_is_declined_and_a_later_remark_is_not);
}
