#include "support/same_bytes.h"

#include "case/data.h"
#include "core/integer.h"
#include "fast/operators.h"
#include "support/random.h"
#include "support/varied_case.h"
#include "support/varied_stages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNTOUCHED = 0xa5, TARGETS = 3 };

struct test_buffer buffer_like(const struct view *model, uint64_t seed, bool dense)
{
    refops_tensor tensor = view_tensor(model);
    int64_t extent = 1, first = 0;
    for (int axis = tensor.rank - 1; axis >= 0; axis--) {
        const int64_t stride = dense ? extent : extent + random_between(&seed, 0, 3) / 3;
        const bool reversed = !dense && random_between(&seed, 0, 4) == 0;
        tensor.strides[axis] = reversed ? -stride : stride;
        first += reversed ? (tensor.shape[axis] - 1) * stride : 0;
        extent += (tensor.shape[axis] - 1) * stride;
    }
    struct test_buffer buffer = {.bytes = (size_t)(extent * model->type->bytes) + !dense};
    buffer.memory = malloc(buffer.bytes);
    if (!buffer.memory)
        abort();
    memset(buffer.memory, UNTOUCHED, buffer.bytes);
    tensor.data = buffer.memory + first * model->type->bytes + !dense;
    if (view_of_twin(&buffer.view, &tensor, model, NULL) != REFOPS_OK)
        abort();
    buffer.view.zero = model->zero;
    buffer.view.zeros = model->zeros;
    buffer.view.group_rows = model->group_rows;
    buffer.view.pad_mode = model->pad_mode;
    return buffer;
}

struct answer {
    struct test_buffer buffers[TARGETS];
    refops_status status;
    refops_error error;
};

static struct answer answer_for(const struct view *output, uint64_t seed)
{
    struct answer answer = {0};
    for (int i = 0; i < TARGETS; i++)
        answer.buffers[i] = buffer_like(output, seed + (uint64_t)i, (seed >> 2 * i & 3) != 0);
    return answer;
}

static void answer_free(struct answer *answer)
{
    for (int i = 0; i < TARGETS; i++)
        free(answer->buffers[i].memory);
}

static struct targets targets_of(const struct answer *answer, enum role role, bool value,
                                 bool intervals)
{
    const struct test_buffer *buffers = answer->buffers;
    return (struct targets){role, value ? &buffers[0].view : NULL,
                            intervals ? &buffers[1].view : NULL,
                            intervals ? &buffers[2].view : NULL};
}

static void describe_difference(const struct problem *problem, const struct view *expected,
                                const struct view *got, const char *name, char *text, size_t size)
{
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        if (memcmp(view_address(expected, at), view_address(got, at), (size_t)got->type->bytes) !=
            0) {
            snprintf(text, size, "%s[%s] is %a, not %a", name,
                     problem_coordinates(problem, at).text, view_get(got, at),
                     view_get(expected, at));
            return;
        }
    } while (shape_next(&got->dims, at));
    snprintf(text, size, "%s: a byte between the elements changed", name);
}

static bool answers_agree(const struct problem *problem, const struct targets *targets,
                          const struct answer *expected, const struct answer *got, char *text,
                          size_t size)
{
    if (expected->status != REFOPS_OK || got->status != REFOPS_OK) {
        snprintf(text, size, "'%.200s', not '%.200s'", got->error.message, expected->error.message);
        return got->status == expected->status &&
               strcmp(got->error.message, expected->error.message) == 0;
    }
    static const char *const NAMES[] = {"value", "lo", "hi"};
    for (int i = targets->value ? 0 : 1; i < (targets->lo ? TARGETS : 1); i++) {
        const struct test_buffer *a = &expected->buffers[i], *b = &got->buffers[i];
        if (memcmp(a->memory, b->memory, a->bytes) != 0) {
            describe_difference(problem, &a->view, &b->view, NAMES[i], text, size);
            return false;
        }
    }
    return true;
}

static bool same_output(const struct problem *given, enum role role, uint64_t seed,
                        struct comparison *comparison)
{
    static const int SHRINKS[] = {0, 1, 1, 4, 16, 40};
    const struct view *output = problem_view(given, role);
    struct answer expected = answer_for(output, seed);
    const struct targets all = targets_of(&expected, role, true, true);
    expected.status = plain_compute(given, &all, &expected.error);

    const struct kernels *sets[MOST_INSTRUCTION_SETS];
    const int runs = 2 * kernels_list(sets);
    struct problem problem = *given;
    uint64_t state = seed;
    bool agree = true;
    for (int run = 0; run < runs && agree; run++) {
        const struct route route = {
            .kernels = sets[run / 2],
            .counters = fast_operator_for(given) ? &comparison->counters : NULL,
            .shrink = SHRINKS[random_between(&state, 0, COUNT_OF(SHRINKS) - 1)]};
        problem.options.threads = 1 + (int)((seed + (uint64_t)(run + run / 2)) % 2);
        struct answer got = answer_for(output, seed);
        const bool intervals = run % 2 == 0;
        const struct targets targets =
            targets_of(&got, role, !intervals || random_between(&state, 0, 7) > 0, intervals);
        got.status = route_compute(&route, &problem, &targets, &got.error);
        char text[512];
        agree = answers_agree(&problem, &targets, &expected, &got, text, sizeof text);
        if (!agree)
            snprintf(comparison->failure, sizeof comparison->failure,
                     "%s %s (%s, %d threads, shrink %d, %s)", role_name(role), text,
                     route.kernels->name, problem.options.threads, route.shrink,
                     intervals ? "intervals" : "values only");
        answer_free(&got);
    }
    answer_free(&expected);
    return agree;
}

bool same_bytes(const struct problem *problem, uint64_t seed, struct comparison *comparison)
{
    comparison->cases++;
    seed = random_bits(&seed);
    return same_output(problem, problem->op->output, seed, comparison) &&
           (!problem_writes(problem, ROLE_INDEX) ||
            same_output(problem, ROLE_INDEX, seed, comparison));
}

/* Moves an input into a strided buffer. */
static struct test_buffer restride(struct view *view, uint64_t seed)
{
    const struct test_buffer buffer = buffer_like(view, seed, false);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do {
        if (dtype_is_packed(view->type))
            view_set(&buffer.view, at, view_get(view, at));
        else
            memcpy(view_address(&buffer.view, at), view_address(view, at),
                   (size_t)view->type->bytes);
    } while (shape_next(&view->dims, at));
    *view = buffer.view;
    return buffer;
}

/* Makes a backward max pooling follow a saved index, in which one entry may be wrong. */
static struct test_buffer save_index(struct pool *pool, uint64_t *state)
{
    struct view model = pool->dst_grad;
    model.role = ROLE_INDEX;
    model.type = dtype_of(random_bits(state) & 1 ? REFOPS_I64 : REFOPS_I32);
    pool->params.index = random_bits(state) & 1 ? REFOPS_INDEX_IMAGE : REFOPS_INDEX_WINDOW;
    const struct test_buffer buffer = buffer_like(&model, *state, true);
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(&buffer.view, at, pool_index_result(pool, at, NULL).value);
    while (shape_next(&model.dims, at));
    if (random_between(state, 0, 3) == 0) {
        shape_unravel(&model.dims, random_between(state, 0, view_count(&model) - 1), at);
        view_set(&buffer.view, at, (double)random_between(state, -1, 30));
    }
    pool->index = buffer.view;
    return buffer;
}

bool same_bytes_disturbed(struct problem problem, uint64_t state, struct comparison *comparison)
{
    struct test_buffer buffers[ROLE_COUNT] = {0};
    const bool hostile = random_bits(&state) & 1;
    for (int role = 0; role < ROLE_COUNT; role++) {
        struct view *view = (struct view *)problem_view(&problem, (enum role)role);
        if (!view || problem_writes(&problem, (enum role)role))
            continue;
        if (hostile && random_between(&state, 0, 3) > 0)
            spoil_values(&state, view);
        if (random_between(&state, 0, 3) == 0)
            buffers[role] = restride(view, random_bits(&state));
    }
    if (problem.op->id == REFOPS_POOL_BACKWARD && problem.pool.params.mode == REFOPS_POOL_MAX &&
        random_between(&state, 0, 2) == 0)
        buffers[ROLE_INDEX] = save_index(&problem.pool, &state);

    problem.conv.norms = (struct transform_norms){0}; /* the copy prepares its own */
    if (problem_prepare(&problem, NULL) != REFOPS_OK)
        abort();
    const bool agree =
        (comparison->agrees ? comparison->agrees : same_bytes)(&problem, state, comparison);
    problem_release(&problem);
    for (int role = 0; role < ROLE_COUNT; role++)
        free(buffers[role].memory);
    return agree;
}

static bool compare_case(refops_op op, const char *key, const char *value, bool has_stages,
                         uint64_t seed, struct comparison *comparison)
{
    enum { MOST_TERMS = 30000, MOST_TRIES = 300 };
    uint64_t state = seed * OP_COUNT + op;
    state = random_bits(&state);
    const struct case_setup setup = {.run = {.max_terms = MOST_TERMS, .plain = 1}};
    struct case_line line;
    struct case_spec spec;
    struct case_data data;
    for (int tries = 0;; tries++) {
        refops_error error;
        line = varied_case(&state, op);
        if (has_stages)
            add_varied_stages(&state, line.text, sizeof line.text);
        refops_status status = case_parse(&spec, line.text, NULL, &error);
        if (status == REFOPS_OK && key)
            status = case_set(&spec, key, value, &error);
        if (status == REFOPS_OK) {
            status = case_plan(&data, &spec, &setup, &error);
            if (status == REFOPS_OK && case_load(&data, &error) == REFOPS_OK)
                break;
            case_release(&data);
        }
        if (tries == MOST_TRIES) {
            snprintf(comparison->failure, sizeof comparison->failure, "%s: %s", line.text,
                     error.message);
            return key != NULL;
        }
    }
    data.problem.options.plain = 0; /* it was for the limit, to count the plain loops' steps */
    const bool agree = same_bytes_disturbed(data.problem, state, comparison);
    case_release(&data);
    if (!agree) {
        const size_t length = strlen(comparison->failure);
        snprintf(comparison->failure + length, sizeof comparison->failure - length,
                 "\nseed %" PRIu64 ": %s", seed, line.text);
    }
    return agree;
}

bool same_bytes_with(refops_op op, const char *key, const char *value, uint64_t seed,
                     struct comparison *comparison)
{
    return compare_case(op, key, value, false, seed, comparison);
}

bool same_bytes_of_chain(refops_op op, uint64_t seed, struct comparison *comparison)
{
    return compare_case(op, NULL, NULL, true, seed, comparison);
}

bool same_bytes_at_random(refops_op op, uint64_t seed, struct comparison *comparison)
{
    return same_bytes_with(op, NULL, NULL, seed, comparison);
}
