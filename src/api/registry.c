/* The registry's public calls. refops works in the default floating-point state; a backend's
 * `open`, `run` and `close` get the caller's. */
#include "backend/registry.h"

#include "api/host_state.h"
#include "core/error.h"

#include <stdlib.h>

refops_status refops_registry_create(const refops_backend *backend, unsigned flags,
                                     refops_registry **registry, refops_error *error)
{
    if (!registry)
        return bad_input(error, "there is no place for the registry: it is NULL");
    *registry = NULL;
    if (flags & ~(unsigned)(REFOPS_REGISTRY_FALLBACK | REFOPS_REGISTRY_OPENED))
        return bad_input(error, "the flags 0x%x are not all known to refops " REFOPS_VERSION,
                         flags);
    refops_registry *made = malloc(sizeof *made);
    if (!made)
        return no_memory(error, "the registry");

    struct host_state saved;
    host_state_reset(&saved);
    refops_status status = registry_init(made, backend, flags & REFOPS_REGISTRY_FALLBACK, error);
    host_state_restore(&saved);
    if (status == REFOPS_OK && !(flags & REFOPS_REGISTRY_OPENED)) {
        status = backend_open(&made->backend, error);
        made->must_close = status == REFOPS_OK;
    }
    if (status == REFOPS_OK)
        *registry = made;
    else
        refops_registry_destroy(made);
    return status;
}

void refops_registry_destroy(refops_registry *registry)
{
    if (!registry)
        return;
    if (registry->must_close)
        backend_close(&registry->backend);
    choice_cache_free(registry->cache);
    backend_free(&registry->backend);
    free(registry);
}

size_t refops_registry_count(const refops_registry *registry)
{
    return registry ? registry->backend.count : 0;
}

refops_status refops_registry_list(refops_registry *registry, const refops_call *call,
                                   refops_choice *choices, size_t capacity, refops_error *error)
{
    if (!registry || !choices)
        return bad_input(error, "the registry or the array of choices is NULL");
    if (capacity < registry->backend.count)
        return bad_input(error, "there is room for %zu choices, and %zu are needed", capacity,
                         registry->backend.count);
    struct host_state saved;
    host_state_reset(&saved);
    struct query query;
    const refops_status status = query_make(&query, registry, call, error);
    if (status == REFOPS_OK) {
        for (size_t i = 0; i < registry->backend.count; i++)
            choices[i] = registry_ask(registry, i, &query);
        resolved_call_free(&query.resolved);
    }
    host_state_restore(&saved);
    return status;
}

static refops_status dispatch(refops_registry *registry, const refops_call *call,
                              const refops_preference *preference, refops_choice *choice, bool runs,
                              refops_error *error)
{
    if (!registry || !choice)
        return bad_input(error, "the registry or the choice is NULL");
    *choice = (refops_choice){0};
    struct host_state saved;
    host_state_reset(&saved);
    struct query query;
    const refops_status made = query_make(&query, registry, call, error);
    refops_status status =
        made == REFOPS_OK ? registry_choose(registry, &query, preference, choice, error) : made;
    host_state_restore(&saved);
    if (status == REFOPS_OK && runs)
        status = registry_run(choice, &query, call, error);
    if (made == REFOPS_OK)
        resolved_call_free(&query.resolved);
    return status;
}

refops_status refops_registry_choose(refops_registry *registry, const refops_call *call,
                                     const refops_preference *preference, refops_choice *choice,
                                     refops_error *error)
{
    return dispatch(registry, call, preference, choice, false, error);
}

refops_status refops_registry_run(refops_registry *registry, const refops_call *call,
                                  const refops_preference *preference, refops_error *error)
{
    refops_choice choice;
    return dispatch(registry, call, preference, &choice, true, error);
}
