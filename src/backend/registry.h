/* Choosing among a backend's algorithms. refops/backend.h describes the behaviour. */
#ifndef REFOPS_BACKEND_REGISTRY_H
#define REFOPS_BACKEND_REGISTRY_H

#include "backend/backend.h"
#include "backend/choice_cache.h"
#include "op/resolved_call.h"

struct refops_registry {
    struct backend backend;
    struct choice_cache *cache;
    size_t largest_alignment; /* that an algorithm declares */
    bool must_close;
};

/* A user's call, made ready for algorithms. Do not copy or move it. */
struct query {
    struct problem problem;
    struct resolved_call resolved;
    bool dense;
    size_t alignment; /* of every tensor, up to largest_alignment; 0 if not even of an element */
};

/* It does not open the backend. The backend and the cache may be freed after a failure. */
refops_status registry_init(refops_registry *registry, const refops_backend *backend, bool fallback,
                            refops_error *error);

/* If this succeeds, query->resolved is to be freed. */
refops_status query_make(struct query *query, const refops_registry *registry,
                         const refops_call *call, refops_error *error);

refops_choice registry_ask(const refops_registry *registry, size_t algorithm,
                           const struct query *query);

refops_status registry_choose(refops_registry *registry, const struct query *query,
                              const refops_preference *preference, refops_choice *choice,
                              refops_error *error);

/* Runs the chosen algorithm, in the user's workspace or else in a new one. */
refops_status registry_run(const refops_choice *choice, const struct query *query,
                           const refops_call *users_call, refops_error *error);

#endif
