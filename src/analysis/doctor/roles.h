/* What the survey needs to know of each function, looked up once. */
#pragma once

#include "base/compiler.h"

#include <iotrail/event.h>

#include <glib.h>

/* What a call does, where the ops of all layers do not say. */
enum purpose {
    PURPOSE_OTHER,
    PURPOSE_METADATA, /* asks about or changes names and attributes of files */
    PURPOSE_FLUSH,    /* passes buffered data down */
    PURPOSE_ALLOCATE,
    PURPOSE_CONTROL,
    PURPOSE_POLL, /* asks whether something is so */
};

struct roles {
    bool is_known;
    bool is_collective;
    bool copies; /* from one descriptor to another, as sendfile does */
    enum purpose purpose;
    /* Parameters, or -1. */
    int request, length, open_flags, comm_size;
    int fd, new_fd, second_new_fd, replaced_fd, first_fd, last_fd, keeps_open;
    int collective_asked, collective_used, fallback_cause;
};

/* Start with it zeroed, and g_free `roles`. */
struct role_cache {
    struct roles *roles;
    size_t count;
};

const struct roles *roles_find(struct role_cache *cache, const struct iotrail_function *function);

/* Valid until the next call. */
ALWAYS_INLINE const struct roles *roles_of(struct role_cache *cache,
                                           const struct iotrail_function *function)
{
    if (likely(function->index < cache->count && cache->roles[function->index].is_known))
        return &cache->roles[function->index];
    return roles_find(cache, function);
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
