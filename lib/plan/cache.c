/* A set-associative table, with a lock for each set. A full set drops a plan at random, since a
 * program that cycles through too many shapes would miss every time if it dropped the oldest. */
#include "plan/cache.h"

#include "base/hash.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SET_BITS = 9, WAYS = MM67_CACHED_PLANS >> SET_BITS, TAG_BITS = 32 - SET_BITS };

struct entry {
    struct mm67_plan_key key;
    unsigned char plan[]; /* up to its last step */
};

struct set {
    pthread_mutex_t lock;
    uint32_t additions;
    uint32_t hashes[WAYS];
    struct entry *entries[WAYS];
};

struct mm67_plan_cache {
    struct set sets[1 << SET_BITS];
};

struct mm67_plan_cache *mm67_plan_cache_create(void)
{
    struct mm67_plan_cache *cache = calloc(1, sizeof *cache);
    for (int i = 0; cache && i < MM67_COUNT(cache->sets); i++)
        pthread_mutex_init(&cache->sets[i].lock, NULL);
    return cache;
}

/* Takes no lock, which after fork() may be held for ever. */
void mm67_plan_cache_destroy(struct mm67_plan_cache *cache)
{
    for (int i = 0; cache && i < MM67_COUNT(cache->sets); i++)
        for (int way = 0; way < WAYS; way++)
            free(cache->sets[i].entries[way]);
    free(cache);
}

static size_t bytes_of(int steps)
{
    return offsetof(struct mm67_plan, steps) + (size_t)steps * sizeof(struct mm67_step);
}

static const struct entry *look_up(const struct set *set, uint32_t hash,
                                   const struct mm67_plan_key *key)
{
    for (int way = 0; way < WAYS && set->entries[way]; way++)
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal keys are equal as bytes */
        if (set->hashes[way] == hash && memcmp(&set->entries[way]->key, key, sizeof *key) == 0)
            return set->entries[way];
    return NULL;
}

bool mm67_plan_cache_find(struct mm67_plan_cache *cache, const struct mm67_plan_key *key,
                          struct mm67_plan *plan)
{
    const uint32_t hash = mm67_hash(key, sizeof *key);
    struct set *set = &cache->sets[hash >> TAG_BITS];
    pthread_mutex_lock(&set->lock);
    const struct entry *entry = look_up(set, hash, key);
    if (entry) {
        memcpy(plan, entry->plan, bytes_of(0));
        memcpy(plan, entry->plan, bytes_of(plan->count));
    }
    pthread_mutex_unlock(&set->lock);
    return entry;
}

void mm67_plan_cache_add(struct mm67_plan_cache *cache, const struct mm67_plan_key *key,
                         const struct mm67_plan *plan)
{
    struct entry *entry = malloc(sizeof *entry + bytes_of(plan->count));
    if (!entry)
        return;
    memcpy(&entry->key, key, sizeof *key);
    memcpy(entry->plan, plan, bytes_of(plan->count));

    const uint32_t hash = mm67_hash(key, sizeof *key);
    struct set *set = &cache->sets[hash >> TAG_BITS];
    pthread_mutex_lock(&set->lock);
    if (!look_up(set, hash, key)) { /* else another thread was quicker */
        const uint32_t turn = set->additions++;
        const uint32_t way =
            turn < WAYS ? turn : mm67_hash(&(uint64_t){turn}, sizeof(uint64_t)) % WAYS;
        struct entry *const dropped = set->entries[way];
        set->hashes[way] = hash;
        set->entries[way] = entry;
        entry = dropped;
    }
    pthread_mutex_unlock(&set->lock);
    free(entry);
}
