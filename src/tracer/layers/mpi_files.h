/* MPI's files: their names, views and pointers. */
#pragma once

#include "tracer/layers/mpi_communicators.h"
#include "tracer/layers/mpi_requests.h"
#include "tracer/layers/mpi_types.h"

#include <limits.h>

enum file_pointer { EXPLICIT_OFFSET, INDIVIDUAL_POINTER, SHARED_POINTER };

struct mpi_file {
    uintptr_t handle;
    struct name *name;
    int64_t id, comm, comm_size;
    int64_t mode;
    int64_t displacement, etype_size;
    bool has_plain_etype;                 /* the same in the file as in memory, and without holes */
    bool is_dense, is_empty;              /* of the view */
    int64_t pointers[SHARED_POINTER + 1]; /* in etypes; null if not known */
    struct pending split;                 /* the split collective that has begun */
};

extern struct objects mpi_files;
extern struct mpi_file unknown_file;

ALWAYS_INLINE struct mpi_file *use_mpi_file(struct call *call, uintptr_t handle)
{
    struct mpi_file *file = objects_get(&mpi_files, handle);
    if (unlikely(!file))
        file = &unknown_file;
    call_set_file(call, file->name);
    return file;
}

/* ROMIO takes a prefix such as `ufs:` as the name of a driver, and OMPIO as a part of the name. */
struct file_name {
    const char *given;
    struct argument path;
    size_t prefix_length;
    char without_prefix[PATH_MAX];
};

size_t driver_prefix_length(struct argument name);
struct argument use_file_name(struct call *call, struct file_name *name, const char *given);
/* Once the file has been opened, it shows which reading was right. */
void settle_file_name(const struct call *call, struct file_name *name);

void file_opened(struct call *call, struct file_name *name, uintptr_t handle,
                 const struct communicator *communicator, int64_t id, int64_t mode);
/* Before the call, since another thread may be given the handle as soon as it is free. */
struct mpi_file *file_closing(struct call *call, const uintptr_t *handle);
void file_closed(struct mpi_file *file, bool is_still_open);

void file_view_set(struct mpi_file *file, int64_t displacement, uintptr_t etype, uintptr_t filetype,
                   const char *representation);
/* Returns the offset in bytes that it now points to. */
int64_t file_pointer_set(struct mpi_file *file, enum file_pointer pointer, int64_t offset,
                         int64_t whence);

/* Each is null if it cannot be known. */
int64_t file_ask_position(struct mpi_file *file);
int64_t file_ask_offset(const struct mpi_file *file, int64_t position);
int64_t file_ask_span(const struct mpi_file *file, int64_t position, int64_t offset, int64_t bytes);

ALWAYS_INLINE int64_t file_offset(const struct mpi_file *file, int64_t position)
{
    if (likely(file->is_dense && position >= 0))
        return (int64_t)((uint64_t)file->displacement + (uint64_t)position * file->etype_size);
    return file_ask_offset(file, position);
}

struct file_access {
    int64_t position, offset, request, span;
};

/* `position` counts only for an explicit offset. */
ALWAYS_INLINE struct file_access file_access(struct mpi_file *file, enum file_pointer pointer,
                                             int64_t position, int64_t request)
{
    if (pointer != EXPLICIT_OFFSET)
        position = file->pointers[pointer];
    if (pointer == INDIVIDUAL_POINTER && unlikely(position == NO_VALUE))
        position = file_ask_position(file);
    int64_t offset = file_offset(file, position);
    int64_t span = file->is_dense ? NO_VALUE : file_ask_span(file, position, offset, request);
    return (struct file_access){position, offset, request, span};
}

/* Following the pointer is cheaper than asking: ROMIO walks the view from its start to answer.
 * After a short or failed transfer libraries differ, so the next one asks. */
ALWAYS_INLINE void file_advance(struct mpi_file *file, enum file_pointer pointer,
                                struct file_access access, int64_t moved)
{
    if (pointer == EXPLICIT_OFFSET)
        return;
    bool is_known = access.position >= 0 && moved >= 0 && moved == access.request &&
                    file->etype_size > 0 && moved % file->etype_size == 0;
    file->pointers[pointer] = is_known ? access.position + moved / file->etype_size : NO_VALUE;
}

/* What completing this call's transfer will need. */
struct pending file_transfer(const struct call *call, const struct mpi_file *file, int64_t number,
                             int64_t bytes);
void file_split_begun(struct mpi_file *file, struct pending transfer);
void file_split_ended(struct call *call, struct mpi_file *file, const void *status, int error,
                      completion_recorder *record);
