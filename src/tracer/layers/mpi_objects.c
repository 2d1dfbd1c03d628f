#include "tracer/layers/mpi_objects.h"

void *objects_search(struct objects *objects, uintptr_t handle)
{
    void *object = NULL;
    if (handles_get(&objects->all, handle, &object))
        *recent_object(objects, handle) = object;
    return object;
}

void *objects_take(struct objects *objects, uintptr_t handle)
{
    void *object = NULL;
    if (handles_take(&objects->all, handle, &object))
        *recent_object(objects, handle) = NULL;
    return object;
}

void *objects_put(struct objects *objects, void *object)
{
    uintptr_t handle = *(uintptr_t *)object;
    void *earlier = objects_take(objects, handle);
    handles_put(&objects->all, handle, &object);
    return earlier;
}
