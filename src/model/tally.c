#include "model/tally.h"

#include <glib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t key_of_text(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

static void grow(struct tally *tally)
{
    size_t buckets = tally->count ? 4 * tally->count : 4;
    g_free(tally->buckets);
    tally->buckets = g_new0(struct tally_bucket, buckets);
    tally->bucket_mask = buckets - 1;
    tally->entries = g_renew(struct tally_bucket, tally->entries, buckets / 2);
    for (size_t i = 0; i < tally->count; i++)
        *tally_bucket(tally, tally->entries[i].key) = tally->entries[i];
}

void *tally_adopt(struct tally *tally, uint64_t key, void *value)
{
    if (tally->count == (tally->bucket_mask + 1) / 2)
        grow(tally);
    struct tally_bucket entry = {key, value};
    *tally_bucket(tally, key) = tally->entries[tally->count++] = entry;
    return entry.value;
}

void *tally_add(struct tally *tally, uint64_t key)
{
    return tally_adopt(tally, key, g_malloc0(MAX(tally->value_size, 1)));
}

void tally_clear(struct tally *tally, void (*clear_value)(void *))
{
    for (size_t i = 0; i < tally->count; i++) {
        if (clear_value)
            clear_value(tally->entries[i].value);
        g_free(tally->entries[i].value);
    }
    g_free(tally->buckets);
    g_free(tally->entries);
    *tally = (struct tally){.value_size = tally->value_size};
}

GPtrArray *tally_sorted(const struct tally *tally, GCompareFunc compare)
{
    GPtrArray *values = g_ptr_array_sized_new((guint)tally->count);
    for (size_t i = 0; i < tally->count; i++)
        g_ptr_array_add(values, tally->entries[i].value);
    g_ptr_array_sort(values, compare);
    return values;
}
