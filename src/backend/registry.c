#include "backend/registry.h"

#include "backend/builtin.h"
#include "core/reserved.h"
#include "support/text.h"

#include <stdlib.h>

refops_status registry_init(refops_registry *registry, const refops_backend *backend, bool fallback,
                            refops_error *error)
{
    *registry = (refops_registry){.largest_alignment = 1};
    const refops_status status =
        backend_read(&registry->backend, backend, fallback ? &FALLBACK_ALGORITHM : NULL, error);
    if (status != REFOPS_OK)
        return status;
    for (size_t i = 0; i < registry->backend.count; i++)
        if (registry->backend.algorithms[i].described.alignment > registry->largest_alignment)
            registry->largest_alignment = registry->backend.algorithms[i].described.alignment;
    registry->cache = choice_cache_new();
    return registry->cache ? REFOPS_OK : no_memory(error, "the registry");
}

refops_status query_make(struct query *query, const refops_registry *registry,
                         const refops_call *call, refops_error *error)
{
    if (!call)
        return bad_input(error, "the call is NULL");
    /* The workspace is the algorithm's, whatever the plain loops would need. */
    refops_call bare = *call;
    bare.workspace = NULL;
    bare.workspace_bytes = 0;
    const refops_status status = problem_resolve(&query->problem, &bare, error);
    if (status != REFOPS_OK)
        return status;

    query->dense = true;
    query->alignment = registry->largest_alignment;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(&query->problem, role);
        if (!view)
            continue;
        const uintptr_t address = (uintptr_t)view->data;
        query->dense = query->dense && view_is_dense(view);
        if (address % (unsigned)view->type->bytes)
            query->alignment = 0;
        while (query->alignment && address % query->alignment)
            query->alignment /= 2;
    }
    return resolved_call_make(&query->resolved, &query->problem, error);
}

refops_choice registry_ask(const refops_registry *registry, size_t algorithm,
                           const struct query *query)
{
    const struct algorithm *asked = &registry->backend.algorithms[algorithm];
    refops_choice choice = {.algorithm = &asked->described};
    refops_error why;
    const char *reason = why.message;
    if (!accepts_match(asked->accepts, &query->problem, &why))
        reason = why.message;
    else if (query->alignment < asked->described.alignment)
        error_format(&why, REFOPS_UNSUPPORTED, "needs tensors aligned to %zu bytes",
                     asked->described.alignment);
    else if (query->alignment == 0 && asked->described.run != FALLBACK_ALGORITHM.run)
        reason = "needs tensors aligned to their elements";
    else
        reason = algorithm_refusal(asked, &query->resolved.call, query->dense);

    choice.usable = reason == NULL;
    if (reason)
        snprintf(choice.reason, sizeof choice.reason, "%.*s", (int)sizeof choice.reason - 1,
                 reason);
    else
        choice.workspace_bytes = algorithm_workspace(asked, &query->resolved.call);
    return choice;
}

/* As registry_ask, but an algorithm that the preference rules out is not usable either. */
static refops_choice ask_with_preference(const refops_registry *registry, size_t algorithm,
                                         const struct query *query,
                                         const refops_preference *preference)
{
    const unsigned attributes = registry->backend.algorithms[algorithm].described.attributes;
    if (preference->wanted & ~attributes)
        return (refops_choice){.reason = "lacks a wanted attribute"};
    if (preference->unwanted & attributes)
        return (refops_choice){.reason = "has an unwanted attribute"};
    refops_choice choice = registry_ask(registry, algorithm, query);
    if (preference->has_workspace_limit && choice.workspace_bytes > preference->workspace_limit) {
        choice.usable = false;
        snprintf(choice.reason, sizeof choice.reason,
                 "needs %zu bytes of workspace, and the limit is %zu", choice.workspace_bytes,
                 preference->workspace_limit);
    }
    return choice;
}

/* Among algorithms `first` to `end` - 1. */
static refops_status search(const refops_registry *registry, size_t first, size_t end,
                            const struct query *query, const refops_preference *preference,
                            struct cached_choice *found, refops_error *error)
{
    char reasons[sizeof error->message] = "";
    for (size_t i = first; i < end; i++) {
        const refops_choice choice = ask_with_preference(registry, i, query, preference);
        if (choice.usable) {
            *found = (struct cached_choice){i, choice.workspace_bytes};
            return REFOPS_OK;
        }
        text_append(reasons, sizeof reasons, "%s%s: %s", *reasons ? "; " : "",
                    registry->backend.algorithms[i].described.name, choice.reason);
    }
    return error_set(error, REFOPS_UNSUPPORTED, "no algorithm of %s suits this call. %s",
                     registry->backend.described.name, reasons);
}

refops_status registry_choose(refops_registry *registry, const struct query *query,
                              const refops_preference *preference, refops_choice *choice,
                              refops_error *error)
{
    static const refops_preference any = {0};
    if (!preference)
        preference = &any;
    if (!reserved_is_zero(preference->reserved, sizeof preference->reserved))
        return reserved_error("preference", error);
    size_t first = 0, end = registry->backend.count;
    if (preference->pin) {
        const refops_status status =
            backend_find(&registry->backend, preference->pin, &first, error);
        if (status != REFOPS_OK)
            return status;
        end = first + 1;
    }

    struct choice_key key = {0};
    choice_key_add(&key, (int64_t)first);
    choice_key_add(&key, (int64_t)end);
    choice_key_add(&key, preference->wanted);
    choice_key_add(&key, preference->unwanted);
    choice_key_add(&key,
                   preference->has_workspace_limit ? (int64_t)preference->workspace_limit : -1);
    choice_key_add(&key, (int64_t)query->alignment);
    choice_key_add_call(&key, &query->resolved.call);

    struct cached_choice found;
    refops_status status = REFOPS_OK;
    const bool cached = choice_cache_find(registry->cache, &key, &found);
    if (!cached)
        status = search(registry, first, end, query, preference, &found, error);
    if (!cached && status == REFOPS_OK)
        choice_cache_store(registry->cache, &key, found);
    choice_key_free(&key);
    if (status == REFOPS_OK)
        *choice =
            (refops_choice){.algorithm = &registry->backend.algorithms[found.algorithm].described,
                            .usable = true,
                            .cached = cached,
                            .workspace_bytes = found.workspace_bytes};
    return status;
}

refops_status registry_run(const refops_choice *choice, const struct query *query,
                           const refops_call *users_call, refops_error *error)
{
    const char *name = choice->algorithm->name;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct view *view = problem_view(&query->problem, role);
        if (view && !view->data)
            return bad_input(error, "%s has no data", role_name(role));
    }

    const size_t bytes = choice->workspace_bytes;
    const size_t alignment = workspace_alignment(choice->algorithm);
    refops_call call = query->resolved.call;
    call.workspace = bytes ? users_call->workspace : NULL;
    call.workspace_bytes = bytes;
    if (call.workspace && users_call->workspace_bytes < bytes)
        return bad_input(error, "the workspace has %zu bytes, and %s needs %zu",
                         users_call->workspace_bytes, name, bytes);
    if ((uintptr_t)call.workspace % alignment)
        return bad_input(error, "%s needs a workspace that is aligned to %zu bytes", name,
                         alignment);
    void *allocated = NULL;
    if (bytes && !call.workspace) {
        if (posix_memalign(&allocated, alignment, bytes) != 0)
            return no_memory(error, "the workspace");
        call.workspace = allocated;
    }
    const refops_status status =
        algorithm_run(&(struct algorithm){.described = *choice->algorithm}, &call, error);
    free(allocated);
    if (status != REFOPS_OK)
        error_prefix(error, "%s", name);
    return status;
}
