#include "case/input.h"
#include "case/stages.h"
#include "core/error.h"
#include "support/memory.h"

#include <stdlib.h>

static bool reads(const struct case_data *data, enum role role)
{
    return problem_view(&data->problem, role) && !problem_writes(&data->problem, role);
}

bool case_generates(const struct case_data *data, enum role role)
{
    return reads(data, role) && data->inputs[role].origin == ORIGIN_GENERATED;
}

static refops_status allocate(struct case_data *data, enum role role, bool zeroed,
                              refops_error *error)
{
    struct buffer *buffer = &data->inputs[role].buffer;
    const size_t bytes = (size_t)view_dense_bytes(problem_view(&data->problem, role));
    if (!buffer->data)
        buffer->data = zeroed ? calloc(bytes, 1) : tensor_memory(bytes);
    if (!buffer->data)
        return no_memory(error, role_name(role));
    problem_set_data(&data->problem, role, buffer->data);
    return REFOPS_OK;
}

/* What the forward pass would have saved. `src` has been loaded. */
static refops_status generate_index(const struct pool *pool, refops_error *error)
{
    if (!view_present(&pool->src))
        return bad_input(error, "saved_index: auto needs src, to find its maxima");
    int64_t at[REFOPS_MAX_RANK] = {0};
    do
        view_set(&pool->index, at, pool_index_result(pool, at, NULL).value);
    while (shape_next(&pool->index.dims, at));
    return REFOPS_OK;
}

static refops_status load_input(struct case_data *data, enum role role, refops_error *error)
{
    struct case_input *input = &data->inputs[role];
    if (input->origin == ORIGIN_GENERATED) {
        /* The padding of blocks, and a spare nibble, stay 0. */
        const bool has_gaps = problem_is_padded(&data->problem) ||
                              dtype_is_packed(problem_view(&data->problem, role)->type);
        const refops_status status = allocate(data, role, has_gaps, error);
        if (status == REFOPS_OK && role == ROLE_INDEX)
            return generate_index(&data->problem.pool, error);
        struct view target = *problem_view(&data->problem, role);
        if (role_stage(role) >= 0) /* by logical position, like the others */
            target = view_aligned(&target, &data->problem.chain.stages[role_stage(role)].spread_b);
        if (status == REFOPS_OK)
            generate_tensor(&data->problem, &data->recipe, &target);
        return status;
    }
    if (input->origin == ORIGIN_CONSTANT)
        return REFOPS_OK;
    const struct source *source = case_source(&data->spec, role);
    const refops_status status = input_read(input, role_name(role), source->path, error);
    problem_set_data(&data->problem, role, input->tensor.data);
    return status;
}

refops_status case_load(struct case_data *data, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (enum role role = 0; role < ROLE_COUNT && status == REFOPS_OK; role++)
        if (reads(data, role) && case_source(&data->spec, role))
            status = load_input(data, role, error);
    return status == REFOPS_OK ? problem_prepare(&data->problem, error) : status;
}

refops_status case_allocate_outputs(struct case_data *data, refops_error *error)
{
    refops_status status = REFOPS_OK;
    for (enum role role = 0; role < ROLE_COUNT && status == REFOPS_OK; role++) {
        const struct view *view = problem_view(&data->problem, role);
        if (!view || view->data || !problem_writes(&data->problem, role))
            continue;
        if (data->inputs[role].origin == ORIGIN_CALLER)
            return bad_input(error, "%s: the data pointer is NULL", role_name(role));
        status = allocate(data, role, true, error);
    }
    return status;
}

void case_release(struct case_data *data)
{
    if (!data->inputs)
        return;
    problem_release(&data->problem);
    for (int i = 0; i < INPUT_COUNT; i++)
        buffer_free(&data->inputs[i].buffer);
    free(data->inputs);
    data->inputs = NULL;
}

int case_files(const struct case_data *data, struct case_file files[MOST_CASE_FILES])
{
    int count = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (reads(data, role) && case_source(&data->spec, role) &&
            data->inputs[role].origin != ORIGIN_CONSTANT)
            files[count++] =
                (struct case_file){role_name(role), *problem_view(&data->problem, role)};
    for (enum key key = KEY_FILTER_SCALE; key <= KEY_SHIFT; key++) {
        const refops_tensor *array = &channel_input(data, key)->tensor;
        if (array->data && view_of_array(&files[count].view, ROLE_FILTER, array, NULL) == REFOPS_OK)
            files[count++].name = KEYS[key].name;
    }
    return count;
}
