/* The file that a call's path or descriptor names. */
#pragma once

#include "tracer/call.h"
#include "tracer/descriptors.h"

#include <fcntl.h>

/* The record gets the path as it was given, and the directory that it starts from. */
struct argument use_path(struct call *call, int directory, const char *path);
struct argument use_new_path(struct call *call, int directory, const char *path);
/* For shm_open, whose names are files under /dev/shm. */
struct argument use_shared_memory_name(struct call *call, const char *name);

/* A new reference to the whole name of the file that use_path was given. */
struct name *name_of_path(const struct call *call, struct argument path);

ALWAYS_INLINE struct description *use_descriptor(struct call *call, int fd)
{
    struct description *description = descriptor_get(call->process, fd);
    call_set_file(call, description->name);
    return description;
}

/* For calls that are recorded on files alone. */
ALWAYS_INLINE struct description *use_data_descriptor(struct call *call, int fd)
{
    struct description *description = use_descriptor(call, fd);
    if (unlikely(description->kind == KIND_UNKNOWN))
        description_inspect(description, fd);
    call->is_recorded &= description->kind != KIND_OTHER;
    return description;
}

/* The caller releases the result. */
struct description *use_closing_descriptor(struct call *call, int fd);

bool data_calls_are_recorded(int fd);
