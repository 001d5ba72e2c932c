#include "refops/case.h"

#include "api/host_state.h"
#include "case/data.h"
#include "core/error.h"
#include "core/reserved.h"
#include "op/resolved_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct binding {
    refops_tensor tensor;
    char layout[LAYOUT_NAME_SIZE];
};

struct refops_case {
    struct case_spec spec;
    struct case_setup setup;
    struct binding bindings[ROLE_COUNT + CHANNEL_KEY_COUNT];
    bool is_loaded;
    struct case_data data;
    struct resolved_call resolved;
    char *text;
};

refops_status refops_case_parse(const char *text, const char *folder, refops_case **result,
                                refops_error *error)
{
    if (result)
        *result = NULL;
    if (!text || !result)
        return bad_input(error, "refops_case_parse: `text` or `result` is NULL");
    refops_case *parsed = calloc(1, sizeof *parsed);
    if (!parsed)
        return no_memory(error, "the case");
    struct host_state host;
    host_state_reset(&host);
    const refops_status status = case_parse(&parsed->spec, text, folder, error);
    host_state_restore(&host);
    if (status == REFOPS_OK)
        *result = parsed;
    else
        free(parsed);
    return status;
}

refops_status refops_case_bind(refops_case *test_case, const char *name,
                               const refops_tensor *tensor, refops_error *error)
{
    if (!test_case || !name || !tensor)
        return bad_input(error, "refops_case_bind: `test_case`, `name` or `tensor` is NULL");
    if (tensor->layout && strlen(tensor->layout) >= LAYOUT_NAME_SIZE)
        return bad_input(error, "%.80s: the layout's name is too long", name);
    const enum role role = role_named(name);
    struct binding *binding;
    if (role < ROLE_COUNT) {
        binding = &test_case->bindings[role];
        test_case->setup.tensors[role] = &binding->tensor;
    } else {
        enum key key;
        const refops_status status = key_find(name, test_case->spec.op, &key, error);
        if (status != REFOPS_OK)
            return status;
        if (KEYS[key].kind != VALUE_CHANNELS)
            return bad_input(error, "'%s' is not the name of a tensor", name);
        const int channel = (int)key - KEY_FILTER_SCALE;
        binding = &test_case->bindings[ROLE_COUNT + channel];
        test_case->setup.channels[channel] = &binding->tensor;
    }
    snprintf(binding->layout, sizeof binding->layout, "%s", tensor->layout ? tensor->layout : "");
    binding->tensor = *tensor;
    binding->tensor.layout = tensor->layout ? binding->layout : NULL;
    return REFOPS_OK;
}

static void unload(refops_case *test_case)
{
    if (test_case->is_loaded)
        resolved_call_free(&test_case->resolved);
    case_release(&test_case->data);
    test_case->is_loaded = false;
}

static refops_status load(refops_case *test_case, refops_error *error)
{
    struct case_data *data = &test_case->data;
    test_case->setup.output_copies = 1;
    refops_status status = case_plan(data, &test_case->spec, &test_case->setup, error);
    if (status == REFOPS_OK)
        status = case_load(data, error);
    if (status == REFOPS_OK)
        status = case_allocate_outputs(data, error);
    if (status == REFOPS_OK)
        status = resolved_call_make(&test_case->resolved, &data->problem, error);
    test_case->is_loaded = status == REFOPS_OK;
    return status;
}

refops_status refops_case_load(refops_case *test_case, const refops_options *options,
                               const refops_call **call, refops_error *error)
{
    if (call)
        *call = NULL;
    if (!test_case || !call)
        return bad_input(error, "refops_case_load: `test_case` or `call` is NULL");
    if (options && !reserved_is_zero(options->reserved, sizeof options->reserved))
        return reserved_error("options", error);
    test_case->setup.run = options ? *options : (refops_options){0};
    unload(test_case);
    struct host_state host;
    host_state_reset(&host);
    const refops_status status = load(test_case, error);
    host_state_restore(&host);
    if (status == REFOPS_OK)
        *call = &test_case->resolved.call;
    return status;
}

refops_status refops_case_text(refops_case *test_case, unsigned flags, const char **text,
                               refops_error *error)
{
    if (!test_case || !text)
        return bad_input(error, "refops_case_text: `test_case` or `text` is NULL");
    if (flags & ~(unsigned)REFOPS_CASE_RESOLVED)
        return bad_input(error, "refops_case_text: the flags %#x are unknown", flags);
    if (flags && !test_case->is_loaded)
        return bad_input(error, "refops_case_text: a case is resolved by refops_case_load");
    struct host_state host;
    host_state_reset(&host);
    struct case_spec spec = test_case->spec;
    if (flags)
        case_resolved(&test_case->data, false, &spec);
    free(test_case->text);
    *text = test_case->text = case_text(&spec, flags ? CASE_FULL : CASE_SHORT);
    host_state_restore(&host);
    if (!*text)
        return no_memory(error, "the case's text");
    return REFOPS_OK;
}

void refops_case_free(refops_case *test_case)
{
    if (!test_case)
        return;
    unload(test_case);
    free(test_case->text);
    free(test_case);
}
