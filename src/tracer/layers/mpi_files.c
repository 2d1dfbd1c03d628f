#include "tracer/layers/mpi_files.h"

#include "base/list.h"
#include "tracer/heap.h"
#include "tracer/layers/paths.h"

#include <strings.h>
#include <unistd.h>

enum { SEEK_FROM_START, SEEK_FROM_HERE };

struct objects mpi_files = NO_OBJECTS;

struct mpi_file unknown_file = {
    .name = &no_name,
    .id = NO_VALUE,
    .comm = NO_VALUE,
    .comm_size = NO_VALUE,
    .is_empty = true,
    .pointers = {NO_VALUE, NO_VALUE, NO_VALUE},
};

/* Names */

size_t driver_prefix_length(struct argument name)
{
    const char *drivers = "ufs,nfs,xfs,pvfs2,gpfs,panfs,lustre,daos,testfs,ime,quobyte";
    const char *text = name.content, *driver;
    size_t length;
    while (name.length < PATH_MAX && list_next(&drivers, ',', &driver, &length))
        if (name.length > length + 1 && text[length] == ':' && !strncasecmp(text, driver, length))
            return length + 1;
    return 0;
}

static bool exists(const char *path)
{
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

static const char *likelier_path(const struct file_name *name)
{
    if (!name->prefix_length)
        return name->given;
    bool is_literal = exists(name->given);
    if (is_literal == exists(name->without_prefix))
        is_literal = mpi.abi.kind == OPEN_MPI;
    return is_literal ? name->given : name->without_prefix;
}

struct argument use_file_name(struct call *call, struct file_name *name, const char *given)
{
    struct argument text = text_argument(given);
    name->given = given;
    name->prefix_length = driver_prefix_length(text);
    /* Slashes take the prefix's place, so that either reading can replace the other in a record. */
    if (name->prefix_length) {
        memcpy(name->without_prefix, given, text.length + 1);
        memset(name->without_prefix, '/', name->prefix_length);
        name->without_prefix[0] = given[name->prefix_length] == '/' ? '/' : '.';
    }
    name->path = use_path(call, AT_FDCWD, likelier_path(name));
    if (name->prefix_length)
        call->file = working_directory(call->process);
    return name->path;
}

void settle_file_name(const struct call *call, struct file_name *name)
{
    if (!name->prefix_length)
        return;
    name->path.content = likelier_path(name);
    call_rewrite(call, 0, name->path.content);
}

/* Opening and closing */

static void free_file(struct mpi_file *file)
{
    if (!file)
        return;
    name_release(file->name);
    tracer_free(file);
}

/* Other ranks move the shared pointer unseen, and asking for it takes a lock. */
static void rewind_pointers(struct mpi_file *file)
{
    file->pointers[INDIVIDUAL_POINTER] = 0;
    file->pointers[SHARED_POINTER] = file->comm_size == 1 ? 0 : NO_VALUE;
}

void file_opened(struct call *call, struct file_name *name, uintptr_t handle,
                 const struct communicator *communicator, int64_t id, int64_t mode)
{
    settle_file_name(call, name);
    struct mpi_file *file = tracer_allocate(sizeof *file);
    if (!file)
        return;
    *file = (struct mpi_file){
        .handle = handle,
        .name = name_of_path(call, name->path),
        .id = id,
        .comm = communicator->id,
        .comm_size = communicator->size,
        .mode = mode,
        .etype_size = 1,
        .is_dense = true,
    };
    rewind_pointers(file);
    if (mode & MODE_APPEND) {
        int64_t end = file_ask_position(file);
        file->pointers[INDIVIDUAL_POINTER] = end;
        file->pointers[SHARED_POINTER] = file->comm_size == 1 ? end : NO_VALUE;
    }
    free_file(objects_put(&mpi_files, file));
}

struct mpi_file *file_closing(struct call *call, const uintptr_t *handle)
{
    struct mpi_file *file = use_mpi_file(call, handle ? *handle : 0);
    objects_take(&mpi_files, file->handle);
    return file;
}

void file_closed(struct mpi_file *file, bool is_still_open)
{
    if (file != &unknown_file)
        free_file(is_still_open ? objects_put(&mpi_files, file) : file);
}

/* Views and pointers */

static const struct datatype *accepted_type(uintptr_t handle)
{
    const struct datatype *type = datatype_of(handle);
    return type->size == NO_VALUE ? datatype_learn(handle) : type;
}

void file_view_set(struct mpi_file *file, int64_t displacement, uintptr_t etype, uintptr_t filetype,
                   const char *representation)
{
    if (file == &unknown_file)
        return;
    const struct datatype *unit = accepted_type(etype), *tile = accepted_type(filetype);
    file->displacement = displacement;
    file->etype_size = unit->size;
    file->is_empty = tile->size <= 0 || file->etype_size <= 0;
    file->has_plain_etype =
        !file->is_empty && strcasecmp(representation, "native") == 0 && datatype_is_dense(unit);
    /* A negative displacement is MPI_DISPLACEMENT_CURRENT. */
    file->is_dense =
        file->has_plain_etype && displacement >= 0 && (tile == unit || datatype_is_dense(tile));
    rewind_pointers(file);
}

int64_t file_pointer_set(struct mpi_file *file, enum file_pointer pointer, int64_t offset,
                         int64_t whence)
{
    int64_t position = file->pointers[pointer];
    if (whence == SEEK_FROM_START)
        position = offset;
    else if (whence == SEEK_FROM_HERE && position != NO_VALUE)
        position += offset;
    else
        position = pointer == INDIVIDUAL_POINTER ? file_ask_position(file) : NO_VALUE;
    if (file != &unknown_file && (pointer == INDIVIDUAL_POINTER || file->comm_size == 1))
        file->pointers[pointer] = position;
    return file_offset(file, position);
}

/* Some libraries divide by the size of an empty view. */
int64_t file_ask_position(struct mpi_file *file)
{
    int64_t position;
    if (file->is_empty || file->mode & MODE_SEQUENTIAL ||
        !ASK(File_get_position, file->handle, AT(position)))
        return NO_VALUE;
    return position;
}

int64_t file_ask_offset(const struct mpi_file *file, int64_t position)
{
    int64_t offset;
    if (position < 0 || file->is_empty || file->mode & MODE_SEQUENTIAL ||
        !ASK(File_get_byte_offset, file->handle, position, AT(offset)))
        return NO_VALUE;
    return offset;
}

int64_t file_ask_span(const struct mpi_file *file, int64_t position, int64_t offset, int64_t bytes)
{
    if (offset == NO_VALUE || bytes <= 0 || !file->has_plain_etype)
        return NO_VALUE;
    int64_t last = file_ask_offset(file, position + (bytes - 1) / file->etype_size);
    return last < offset ? NO_VALUE : last - offset + (bytes - 1) % file->etype_size + 1;
}

/* Transfers that end in a later call */

struct pending file_transfer(const struct call *call, const struct mpi_file *file, int64_t number,
                             int64_t bytes)
{
    return (struct pending){.number = number,
                            .ticket = call_ticket(call),
                            .bytes = bytes,
                            .file = file->name,
                            .file_id = file->id};
}

void file_split_begun(struct mpi_file *file, struct pending transfer)
{
    if (file != &unknown_file)
        file->split = transfer;
}

void file_split_ended(struct call *call, struct mpi_file *file, const void *status, int error,
                      completion_recorder *record)
{
    if (file->split.number)
        request_completed(call, &file->split, status, error, record);
    file->split.number = 0;
}
