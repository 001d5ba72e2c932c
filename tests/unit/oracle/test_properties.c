/* What must hold between operators, on seeded random cases. */
#include "common/element.h"
#include "core/names.h"
#include "support/layer.h"
#include "support/random.h"
#include "support/rational.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const DTYPES[] = {"f32", "f16", "bf16", "i8"};

static void copy_tensor(const struct layer *to, enum role to_role, const struct layer *from,
                        enum role from_role)
{
    for (int64_t i = 0; i < layer_count(to, to_role); i++)
        layer_put(to, to_role, i, layer_get(from, from_role, i));
}

static void expect_same(const struct layer *a, int64_t i, const struct layer *b, int64_t j)
{
    if (!same_number(layer_get(a, a->problem.op->output, i),
                     layer_get(b, b->problem.op->output, j)))
        ck_abort_msg("element %d of '%s' differs from '%s'", (int)i, a->text, b->text);
}

/* A tensor in a random layout, with gaps between its elements and some axes running backward. */
struct scattered {
    refops_tensor tensor;
    char layout[32];
    char *memory;
};

static void add_axis(struct scattered *out, char letter, int64_t size, bool is_block)
{
    const size_t length = strlen(out->layout);
    if (is_block)
        snprintf(out->layout + length, sizeof out->layout - length, "%d%c", (int)size, letter);
    else
        out->layout[length] = letter;
    out->tensor.shape[out->tensor.rank++] = size;
}

static void choose_layout(struct scattered *out, const struct view *model, int64_t groups,
                          uint64_t *seed)
{
    char letters[8] = "";
    int64_t sizes[128] = {0};
    int count = model->layout.rank;
    for (int i = 0; i < count; i++)
        sizes[(int)(letters[i] = model->layout.letter[i])] = model->stored.size[i];
    if (sizes['o'] && random_bits(seed) & 1) {
        sizes[(int)(letters[count++] = 'g')] = groups;
        sizes['o'] /= groups;
    }
    for (int i = count - 1; i > 0; i--) {
        const int64_t j = random_between(seed, 0, i);
        const char letter = letters[i];
        letters[i] = letters[j];
        letters[j] = letter;
    }
    char blocked[3] = "";
    for (int i = 0; i < 3; i++) {
        const int letter = (unsigned char)letters[random_between(seed, 0, count - 1)];
        if (sizes[letter] % 2 == 0) {
            sizes[letter] /= 2;
            blocked[i] = (char)letter;
        }
    }
    for (int i = 0; i < count; i++)
        add_axis(out, letters[i], sizes[(int)letters[i]], false);
    for (int i = 0; i < 3; i++)
        if (blocked[i])
            add_axis(out, blocked[i], 2, true);
}

/* The backends' own address arithmetic, so that a fault in the views cannot cancel out. */
static char *address_in(const struct scattered *scattered, const int64_t *at)
{
    const refops_tensor *tensor = &scattered->tensor;
    return (char *)tensor->data + element_offset(tensor, at[0], at[1], at[2], at[3], at[4]) *
                                      (int64_t)element_bytes(tensor->dtype);
}

static void scatter(struct scattered *out, const struct view *model, int64_t groups, uint64_t *seed)
{
    *out = (struct scattered){.tensor = {.dtype = model->type->id, .layout = out->layout}};
    choose_layout(out, model, groups, seed);
    int64_t pitch = 1, origin = 0;
    for (int axis = out->tensor.rank - 1; axis >= 0; axis--) {
        const bool backward = random_between(seed, 0, 3) == 0;
        out->tensor.strides[axis] = backward ? -pitch : pitch;
        origin += backward ? pitch * (out->tensor.shape[axis] - 1) : 0;
        pitch = pitch * out->tensor.shape[axis] + random_between(seed, 0, 1);
    }
    out->memory = calloc(pitch + 1, model->type->bytes);
    out->tensor.data = out->memory + origin * model->type->bytes + 1; /* misaligned, too */
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        memcpy(address_in(out, at), view_address(model, at), model->type->bytes);
    while (shape_next(&model->dims, at));
}

static void open_any(struct layer *layer, refops_op op, const char *dtype, uint64_t *seed)
{
    const struct random_window window = random_window(seed, 1 + (int)random_between(seed, 0, 2));
    const char *mode = MODE_NAMES[random_between(seed, 0, 2)];
    if (OPS[op].convolves)
        layer_open(layer, "%s src=2x4x%s filter=8x2x%s groups=2 %s dtype=%s %s", OPS[op].name,
                   window.image, window.taps, window.keys, dtype,
                   op == REFOPS_CONVPOOL ? "pool_window=2 pool_pad=1" : "");
    else
        layer_open(layer, "%s src=2x4x%s window=%s %s dtype=%s mode=%s", OPS[op].name, window.image,
                   window.taps, window.keys, dtype, mode);
}

START_TEST(any_layout_and_strides_equal_any_other)
{
    uint64_t seed = 70 + _i;
    for (int round = 0; round < test_rounds(60); round++) {
        struct layer layer;
        open_any(&layer, _i, DTYPES[round % 4], &seed);
        layer_fill(&layer, &seed, 0);
        refops_call call = *layer.call;
        struct scattered tensors[ROLE_COUNT] = {0};
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            if (!call_tensor(&call, role))
                continue;
            scatter(&tensors[role], problem_view(&layer.problem, role), call.geometry->groups,
                    &seed);
            call_set_tensor(&call, role, &tensors[role].tensor);
        }
        refops_error error;
        ck_assert_msg(call_compute(&call, &error) == REFOPS_OK, "%s: %s", layer.text,
                      error.message);
        layer_compute(&layer);

        const struct view *output = problem_output(&layer.problem);
        int64_t at[REFOPS_MAX_RANK] = {0};
        do {
            if (memcmp(address_in(&tensors[output->role], at), view_address(output, at),
                       output->type->bytes) != 0)
                ck_abort_msg("%s differs in %s", layer.text, tensors[output->role].layout);
        } while (shape_next(&output->dims, at));
        for (enum role role = 0; role < ROLE_COUNT; role++)
            free(tensors[role].memory);
        layer_close(&layer);
    }
}
END_TEST

START_TEST(grouped_equals_dense_per_group)
{
    uint64_t seed = 80 + _i;
    for (int round = 0; round < test_rounds(40); round++) {
        const struct random_window window = random_window(&seed, 1 + round % 3);
        struct layer grouped, dense;
        layer_open(&grouped, "%s src=1x6x%s filter=9x2x%s groups=3 %s dtype=%s", OPS[_i].name,
                   window.image, window.taps, window.keys, DTYPES[round % 4]);
        layer_open(&dense, "%s src=1x2x%s filter=3x2x%s %s dtype=%s", OPS[_i].name, window.image,
                   window.taps, window.keys, DTYPES[round % 4]);
        layer_fill(&grouped, &seed, round % HOSTILE_KINDS);
        layer_compute(&grouped);
        /* With one image, a group is a third of each tensor. */
        for (int64_t group = 0; group < 3; group++) {
            for (int input = 0; input < 2; input++) {
                const enum role role = OPS[_i].tensors[input].role;
                for (int64_t i = 0, count = layer_count(&dense, role); i < count; i++)
                    layer_put(&dense, role, i, layer_get(&grouped, role, group * count + i));
            }
            layer_compute(&dense);
            for (int64_t i = 0, count = layer_count(&dense, OPS[_i].output); i < count; i++)
                expect_same(&grouped, group * count + i, &dense, i);
        }
        layer_close(&grouped);
        layer_close(&dense);
    }
}
END_TEST

START_TEST(fused_equals_its_stages)
{
    uint64_t seed = 90;
    for (int round = 0; round < test_rounds(180); round++) {
        const struct random_window window =
            random_window(&seed, 1 + (int)random_between(&seed, 0, 2));
        const char *act = FUNCTIONS[some_activation(round)].name,
                   *mode = MODE_NAMES[random_between(&seed, 0, 2)];
        char numerics[64];
        snprintf(numerics, sizeof numerics, "dtype=%s math=%s", DTYPES[random_between(&seed, 0, 2)],
                 MATH_NAMES[random_between(&seed, 0, 1)]);
        struct layer fused, conv, activation, pool;
        layer_open(&fused,
                   "convpool src=2x2x%s filter=3x2x%s bias=3 %s act=%s pool_mode=%s pool_window=3 "
                   "pool_stride=2 pool_pad=1 clamp_max=2 %s",
                   window.image, window.taps, window.keys, act, mode, numerics);
        layer_open(&conv, "conv src=2x2x%s filter=3x2x%s bias=3 %s %s", window.image, window.taps,
                   window.keys, numerics);
        const struct shape_text between = shape_text(&conv.problem.conv.dst.stored);
        layer_open(&activation, "elemwise a=%s fn=%s %s", between.text, act, numerics);
        layer_open(&pool, "pool src=%s mode=%s window=3 stride=2 pad=1 clamp_max=2 %s",
                   between.text, mode, numerics);

        layer_fill(&fused, &seed, (int)random_between(&seed, 0, HOSTILE_KINDS - 1));
        for (enum role role = 0; role < ROLE_DST; role++)
            copy_tensor(&conv, role, &fused, role);
        layer_compute(&conv);
        copy_tensor(&activation, ROLE_A, &conv, ROLE_DST);
        layer_compute(&activation);
        copy_tensor(&pool, ROLE_SRC, &activation, ROLE_DST);
        layer_compute(&pool);
        layer_compute(&fused);
        ck_assert_int_eq(layer_count(&fused, ROLE_DST), layer_count(&pool, ROLE_DST));
        for (int64_t i = 0; i < layer_count(&pool, ROLE_DST); i++) {
            expect_same(&fused, i, &pool, i);
            if (!range_accepts(layer_range(&fused, i), layer_get(&pool, ROLE_DST, i)))
                ck_abort_msg("%s: element %d lies outside its interval", fused.text, (int)i);
        }
        layer_close(&fused);
        layer_close(&conv);
        layer_close(&activation);
        layer_close(&pool);
    }
}
END_TEST

static double dot(const struct layer *a, enum role a_role, const struct layer *b, enum role b_role)
{
    double total = 0;
    for (int64_t i = 0; i < layer_count(a, a_role); i++)
        total += layer_get(a, a_role, i) * layer_get(b, b_role, i);
    return total;
}

/* Multiples of every divisor that a random window has, so that averages are exact too. */
static void fill_exactly(const struct layer *layer, enum role role, uint64_t *seed)
{
    for (int64_t i = 0; i < layer_count(layer, role); i++)
        layer_put(layer, role, i,
                  (double)random_between(seed, -4, 4) * (layer->problem.op->pools ? 72 : 1));
}

/* <forward(x), dy> = <x, backward(dy)>, where x is the source or the filter. */
START_TEST(backward_is_the_adjoint_of_forward)
{
    static const refops_op BACKWARD[] = {REFOPS_CONV_BACKWARD_DATA, REFOPS_CONV_BACKWARD_FILTER,
                                         REFOPS_POOL_BACKWARD};
    const refops_op op = BACKWARD[_i];
    int telling = 0;
    for (int round = 0; round < test_rounds(90); round++) {
        uint64_t seed = round, same_seed = round;
        struct layer forward, backward;
        open_any(&forward, OPS[op].pools ? REFOPS_POOL : REFOPS_CONV, "f32", &same_seed);
        open_any(&backward, op, "f32", &seed);
        fill_exactly(&forward, ROLE_SRC, &seed);
        fill_exactly(&forward, ROLE_FILTER, &seed);
        fill_exactly(&backward, ROLE_DST_GRAD, &seed);
        copy_tensor(&backward, ROLE_SRC, &forward, ROLE_SRC);
        copy_tensor(&backward, ROLE_FILTER, &forward, ROLE_FILTER);
        layer_compute(&forward);
        layer_compute(&backward);
        const double left = dot(&forward, ROLE_DST, &backward, ROLE_DST_GRAD);
        const double right =
            dot(&forward, op == REFOPS_CONV_BACKWARD_FILTER ? ROLE_FILTER : ROLE_SRC, &backward,
                OPS[op].output);
        ck_assert_msg(left == right, "%s: %g and %g", backward.text, left, right);
        telling += left != 0;
        layer_close(&forward);
        layer_close(&backward);
    }
    ck_assert_int_ge(telling, test_rounds(90) / 2);
}
END_TEST

START_TEST(a_gradient_from_saved_indices_equals_one_from_the_source)
{
    static const char *const INDEX_DTYPES[] = {"i64", "i32", "u8", "u16", "u32", "u64"};
    uint64_t seed = 100;
    for (int round = 0; round < test_rounds(72); round++) {
        const struct random_window window =
            random_window(&seed, 1 + (int)random_between(&seed, 0, 2));
        const char *ties = TIES_NAMES[round / 12 % 2];
        struct layer forward, searched, saved;
        layer_open(&forward, "pool src=2x2x%s window=%s %s ties=%s index=%s index_dtype=%s",
                   window.image, window.taps, window.keys, ties, INDEX_NAMES[1 + round / 6 % 2],
                   INDEX_DTYPES[round % 6]);
        layer_open(&searched, "pool_backward src=2x2x%s window=%s %s ties=%s", window.image,
                   window.taps, window.keys, ties);
        layer_open(&saved, "%s", searched.text);
        layer_fill(&searched, &seed, 2);
        copy_tensor(&forward, ROLE_SRC, &searched, ROLE_SRC);
        layer_compute(&forward);
        layer_compute(&searched);
        const refops_call from_index = {.op = REFOPS_POOL_BACKWARD,
                                        .pool = forward.call->pool,
                                        .index = forward.call->index,
                                        .dst_grad = searched.call->dst_grad,
                                        .src_grad = saved.call->src_grad};
        ck_assert_int_eq(call_compute(&from_index, NULL), REFOPS_OK);
        for (int64_t i = 0; i < layer_count(&saved, ROLE_SRC_GRAD); i++)
            expect_same(&saved, i, &searched, i);

        layer_put(&forward, ROLE_INDEX, 0, 255);
        ck_assert_int_eq(call_compute(&from_index, NULL), REFOPS_BAD_INPUT);
        layer_close(&forward);
        layer_close(&searched);
        layer_close(&saved);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_layout_and_strides_equal_any_other, REFOPS_CONV,
                        REFOPS_CONVPOOL + 1);
    tcase_add_loop_test(tests, grouped_equals_dense_per_group, REFOPS_CONV,
                        REFOPS_CONV_BACKWARD_FILTER + 1);
    tcase_add_test(tests, fused_equals_its_stages);
    tcase_add_loop_test(tests, backward_is_the_adjoint_of_forward, 0, 3);
    tcase_add_test(tests, a_gradient_from_saved_indices_equals_one_from_the_source);
}
