/* What analyses ask about a function for every call, looked up once. */
#pragma once

#include "base/compiler.h"

#include <iotrail/event.h>

#include <glib.h>

enum call_kind {
    KIND_READ,
    KIND_WRITE,
    KIND_METADATA, /* all other I/O, with syncs, locks and waits for transfers */
    KIND_OTHER,    /* no I/O: messages, regions, starting and awaiting children */
    KIND_COUNT
};

const char *call_kind_name(enum call_kind kind);

/* What a call does, where the ops of all layers do not say. */
enum purpose {
    PURPOSE_OTHER,
    PURPOSE_METADATA, /* asks about or changes names and attributes of files */
    PURPOSE_FLUSH,    /* passes buffered data down */
    PURPOSE_ALLOCATE,
    PURPOSE_CONTROL,
    PURPOSE_POLL, /* asks whether something is so */
};

struct traits {
    bool is_known;
    bool is_asynchronous, is_collective, is_region;
    bool copies; /* from one descriptor to another, as sendfile does */
    enum call_kind kind;
    enum purpose purpose;
    /* Parameters, or -1. */
    int request, length, open_flags, comm_size;
    int fd, new_fd, second_new_fd, replaced_fd, first_fd, last_fd, keeps_open;
    int collective_asked, collective_used, fallback_cause;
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

ALWAYS_INLINE int64_t role_number(const struct iotrail_event *event, int parameter)
{
    return parameter < 0 ? IOTRAIL_NONE : iotrail_event_value(event, parameter).number;
}

#define LAYER_BIT(name) (1U << IOTRAIL_LAYER_##name)
enum {
    /* Those that store datasets or variables. */
    FORMAT_LAYERS = LAYER_BIT(HDF5) | LAYER_BIT(NETCDF) | LAYER_BIT(PNETCDF),
    /* Those that turn a program's request into others. */
    LIBRARY_LAYERS = FORMAT_LAYERS | LAYER_BIT(MPIIO),
};

ALWAYS_INLINE bool is_in_layers(const struct iotrail_function *function, unsigned layers)
{
    return layers >> function->layer & 1;
}

ALWAYS_INLINE bool is_transfer(const struct iotrail_function *function)
{
    return function->op == IOTRAIL_OP_READ || function->op == IOTRAIL_OP_WRITE;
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
