/* Remembers which algorithm was chosen for a call. Safe from several threads. */
#ifndef REFOPS_BACKEND_CHOICE_CACHE_H
#define REFOPS_BACKEND_CHOICE_CACHE_H

#include "refops/types.h"

#include <stdbool.h>

/* Everything that a choice depends on, field by field, so that no padding byte takes part. */
struct choice_key {
    unsigned char *bytes;
    size_t size, capacity;
    bool out_of_memory; /* then it is never found or stored */
};

void choice_key_add(struct choice_key *key, int64_t number);

/* All of a resolved call but its addresses, tensor data and workspace. */
void choice_key_add_call(struct choice_key *key, const refops_call *call);
void choice_key_free(struct choice_key *key);

struct cached_choice {
    size_t algorithm, workspace_bytes;
};

struct choice_cache;

/* NULL if out of memory. */
struct choice_cache *choice_cache_new(void);
void choice_cache_free(struct choice_cache *cache);

bool choice_cache_find(struct choice_cache *cache, const struct choice_key *key,
                       struct cached_choice *choice);

/* Takes over the key's bytes. A full cache forgets an old choice. */
void choice_cache_store(struct choice_cache *cache, struct choice_key *key,
                        struct cached_choice choice);

#endif
