/* What analyses ask about a function for every call, looked up once. */
#pragma once

#include "base/compiler.h"

#include <iotrail/event.h>

enum call_kind {
    KIND_READ,
    KIND_WRITE,
    KIND_METADATA, /* all other I/O, with syncs, locks and waits for transfers */
    KIND_OTHER,    /* no I/O: messages, regions, starting and awaiting children */
    KIND_COUNT
};

const char *call_kind_name(enum call_kind kind);

struct traits {
    bool is_known;
    bool is_asynchronous, is_collective, is_region;
    enum call_kind kind;
    int request, length, collective_used; /* parameters, or -1 */
};

/* Starts zeroed; free `items` with g_free. Not for two threads at once. */
struct traits_cache {
    struct traits *items;
    size_t count;
};

void traits_learn(struct traits_cache *cache, const struct iotrail_function *function);

/* Valid until the next call. */
ALWAYS_INLINE const struct traits *traits_of(struct traits_cache *cache,
                                             const struct iotrail_function *function)
{
    if (unlikely(function->index >= cache->count || !cache->items[function->index].is_known))
        traits_learn(cache, function);
    return &cache->items[function->index];
}

/* As bits of `enclosing_layers`. */
enum {
    IO_LAYERS = 1 << IOTRAIL_LAYER_POSIX | 1 << IOTRAIL_LAYER_STDIO | 1 << IOTRAIL_LAYER_MPIIO |
                1 << IOTRAIL_LAYER_HDF5 | 1 << IOTRAIL_LAYER_NETCDF | 1 << IOTRAIL_LAYER_PNETCDF
};

/* A layer can only call those below it. POSIX and stdio are both 0: neither sees the other's bytes.
 */
static inline int layer_height(enum iotrail_layer layer)
{
    static const int heights[IOTRAIL_LAYER_COUNT] = {
        [IOTRAIL_LAYER_MPI] = 1,     [IOTRAIL_LAYER_MPIIO] = 2,  [IOTRAIL_LAYER_HDF5] = 3,
        [IOTRAIL_LAYER_PNETCDF] = 3, [IOTRAIL_LAYER_NETCDF] = 4, [IOTRAIL_LAYER_USER] = 5,
    };
    return heights[layer];
}
