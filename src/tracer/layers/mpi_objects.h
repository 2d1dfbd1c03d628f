/* Finds the tracer's own object for a handle, most often without a lock. */
#pragma once

#include "base/compiler.h"
#include "tracer/handles.h"

/* Each object starts with its handle, and comes from tracer_allocate. */
struct objects {
    struct handles all;
    _Atomic(uintptr_t *) recent[64];
};

#define NO_OBJECTS \
    { \
        .all = {.value_size = sizeof(void *) } \
    }

ALWAYS_INLINE _Atomic(uintptr_t *) *recent_object(struct objects *objects, uintptr_t handle)
{
    return &objects->recent[handle * 0x9e3779b97f4a7c15 >> 58];
}

void *objects_search(struct objects *objects, uintptr_t handle);

/* NULL if there is none. */
ALWAYS_INLINE void *objects_get(struct objects *objects, uintptr_t handle)
{
    uintptr_t *object = *recent_object(objects, handle);
    return likely(object && *object == handle) ? object : objects_search(objects, handle);
}

/* Each returns the object that had the handle, if any, for the caller to free. */
void *objects_take(struct objects *objects, uintptr_t handle);
void *objects_put(struct objects *objects, void *object);
