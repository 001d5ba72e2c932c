#include "backend/choice_cache.h"

#include "case/fields.h"
#include "support/hash.h"

#include <stdlib.h>
#include <string.h>

#if REFOPS_THREADS
#include <pthread.h>
#endif

enum { BUCKETS = 512, WAYS = 8 };

struct entry {
    struct choice_key key;
    struct cached_choice choice;
};

struct bucket {
    struct entry entries[WAYS];
    int oldest;
};

struct choice_cache {
#if REFOPS_THREADS
    pthread_mutex_t mutex;
#endif
    struct bucket *buckets[BUCKETS];
};

static void add_bytes(struct choice_key *key, const void *bytes, size_t size)
{
    if (key->size + size > key->capacity) {
        const size_t capacity = key->size + size + 1024;
        unsigned char *grown = realloc(key->bytes, capacity);
        if (!grown) {
            key->out_of_memory = true;
            return;
        }
        key->bytes = grown;
        key->capacity = capacity;
    }
    if (size)
        memcpy(key->bytes + key->size, bytes, size);
    key->size += size;
}

void choice_key_add(struct choice_key *key, int64_t number)
{
    add_bytes(key, &number, sizeof number);
}

/* `array` may be NULL. */
static void add_array(struct choice_key *key, const void *array, size_t size)
{
    choice_key_add(key, array ? (int64_t)size : -1);
    if (array)
        add_bytes(key, array, size);
}

static void add_clamp(struct choice_key *key, const refops_clamp *clamp)
{
    add_array(key, clamp->has_min ? &clamp->min : NULL, sizeof clamp->min);
    add_array(key, clamp->has_max ? &clamp->max : NULL, sizeof clamp->max);
}

static void add_channels(struct choice_key *key, const refops_quant *quant, size_t channels)
{
    add_array(key, quant->filter_scales, channels * sizeof *quant->filter_scales);
    add_array(key, quant->filter_zeros, channels * sizeof *quant->filter_zeros);
    add_array(key, quant->multipliers, channels * sizeof *quant->multipliers);
    add_array(key, quant->shifts, channels * sizeof *quant->shifts);
}

static void add_fields(struct choice_key *key, const refops_call *call)
{
    choice_key_add(key, call->op);
    for (enum key id = 0; id < KEY_COUNT; id++) {
        if (!key_has_field(id, call->op))
            continue;
        if (KEYS[id].kind == VALUE_AXES)
            add_bytes(key, field_axes(call, id), 3 * sizeof(int64_t));
        else
            add_bytes(key, &(double){field_get(call, id)}, sizeof(double));
    }
}

void choice_key_add_call(struct choice_key *key, const refops_call *call)
{
    choice_key_add(key, call->options->threads);
    for (const refops_call *stage = call; stage; stage = stage->then) {
        refops_call params = *stage;
        params.options = call->options;
        add_fields(key, &params);
        add_clamp(key, &stage->elemwise->clamp);
        choice_key_add(key, stage->then != NULL);
    }
    add_clamp(key, &call->conv->clamp);
    add_clamp(key, &call->pool->clamp);
    choice_key_add(key, call->geometry->src_channels); /* which padded blocks do not show */
    choice_key_add(key, call->geometry->dst_channels);
    add_channels(key, &call->conv->quant, (size_t)call->geometry->dst_channels);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const refops_tensor *tensor = call_tensor(call, role);
        if (!tensor)
            continue;
        choice_key_add(key, role);
        choice_key_add(key, tensor->dtype);
        add_array(key, tensor->layout, tensor->layout ? strlen(tensor->layout) : 0);
        add_array(key, tensor->shape, (size_t)tensor->rank * sizeof *tensor->shape);
        add_bytes(key, tensor->strides, (size_t)tensor->rank * sizeof *tensor->strides);
    }
}

void choice_key_free(struct choice_key *key)
{
    free(key->bytes);
    *key = (struct choice_key){0};
}

struct choice_cache *choice_cache_new(void)
{
    struct choice_cache *cache = calloc(1, sizeof *cache);
#if REFOPS_THREADS
    if (cache && pthread_mutex_init(&cache->mutex, NULL) != 0) {
        free(cache);
        return NULL;
    }
#endif
    return cache;
}

void choice_cache_free(struct choice_cache *cache)
{
    if (!cache)
        return;
    for (int i = 0; i < BUCKETS; i++) {
        for (int way = 0; cache->buckets[i] && way < WAYS; way++)
            choice_key_free(&cache->buckets[i]->entries[way].key);
        free(cache->buckets[i]);
    }
#if REFOPS_THREADS
    pthread_mutex_destroy(&cache->mutex);
#endif
    free(cache);
}

static void set_locked(struct choice_cache *cache, bool locked)
{
#if REFOPS_THREADS
    if (locked)
        pthread_mutex_lock(&cache->mutex);
    else
        pthread_mutex_unlock(&cache->mutex);
#else
    (void)cache;
    (void)locked;
#endif
}

bool choice_cache_find(struct choice_cache *cache, const struct choice_key *key,
                       struct cached_choice *choice)
{
    if (key->out_of_memory)
        return false;
    const uint32_t slot = hash_bytes(key->bytes, key->size) % BUCKETS;
    bool found = false;
    set_locked(cache, true);
    for (int way = 0; cache->buckets[slot] && way < WAYS && !found; way++) {
        const struct entry *entry = &cache->buckets[slot]->entries[way];
        found =
            entry->key.size == key->size && memcmp(entry->key.bytes, key->bytes, key->size) == 0;
        if (found)
            *choice = entry->choice;
    }
    set_locked(cache, false);
    return found;
}

void choice_cache_store(struct choice_cache *cache, struct choice_key *key,
                        struct cached_choice choice)
{
    if (key->out_of_memory)
        return;
    const uint32_t slot = hash_bytes(key->bytes, key->size) % BUCKETS;
    set_locked(cache, true);
    if (!cache->buckets[slot])
        cache->buckets[slot] = calloc(1, sizeof(struct bucket));
    struct bucket *bucket = cache->buckets[slot];
    if (bucket) {
        struct entry *entry = &bucket->entries[bucket->oldest];
        bucket->oldest = (bucket->oldest + 1) % WAYS;
        choice_key_free(&entry->key);
        *entry = (struct entry){*key, choice};
        *key = (struct choice_key){0};
    }
    set_locked(cache, false);
}
