/* Totals by key: a hash table of zeroed structs, fast enough to consult for every event. */
#pragma once

#include "base/compiler.h"

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A key is a hash of whatever makes a group. With 64 bits, two of a million groups are the same
 * once in 40 million runs. */
static inline uint64_t key_with(uint64_t key, uint64_t part)
{
    unsigned __int128 product = (unsigned __int128)(key ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    key = ((uint64_t)product ^ (uint64_t)(product >> 64)) + part;
    return key ^ key >> 32;
}

/* NULL has a key too. */
uint64_t key_of_text(const char *text);

/* Set `value_size`, and leave the rest zero. */
struct tally {
    size_t value_size;
    size_t count, bucket_mask;
    struct tally_bucket {
        uint64_t key;
        void *value;
    } * buckets;
    struct tally_bucket *entries; /* in the order in which they were added */
};

ALWAYS_INLINE struct tally_bucket *tally_bucket(const struct tally *tally, uint64_t key)
{
    size_t at = key * 0x9e3779b97f4a7c15 >> 32;
    while (tally->buckets[at &= tally->bucket_mask].value && tally->buckets[at].key != key)
        at++;
    return &tally->buckets[at];
}

ALWAYS_INLINE void *tally_find(const struct tally *tally, uint64_t key)
{
    return likely(tally->count) ? tally_bucket(tally, key)->value : NULL;
}

/* For a key that is not there. The value is zeroed, and never moves. */
void *tally_add(struct tally *tally, uint64_t key);
/* The same with a value of another tally, whose entry the caller sets to NULL. */
void *tally_adopt(struct tally *tally, uint64_t key, void *value);

ALWAYS_INLINE void *tally_at(struct tally *tally, uint64_t key)
{
    void *value = tally_find(tally, key);
    return likely(value) ? value : tally_add(tally, key);
}

/* `clear_value` may be NULL. */
void tally_clear(struct tally *tally, void (*clear_value)(void *));

/* The values. As for g_ptr_array_sort, `compare` gets pointers to them. */
GPtrArray *tally_sorted(const struct tally *tally, GCompareFunc compare);
