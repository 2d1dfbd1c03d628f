/* Datatypes. A query about a bad one aborts the job, so the tracer knows only those that are
 * predefined, have been committed, or have been used with success. */
#pragma once

#include "base/text.h"
#include "tracer/layers/mpi_objects.h"
#include "tracer/layers/mpi_values.h"

struct datatype {
    uintptr_t handle;
    int64_t size;
    int64_t kind; /* an mpi_datatype */
};

extern struct objects datatypes;

const struct datatype *datatype_if_predefined(uintptr_t handle);

/* Its size and kind are null if it is not known. */
ALWAYS_INLINE const struct datatype *datatype_of(uintptr_t argument)
{
    const struct datatype *type = objects_get(&datatypes, mpi_handle(argument));
    return likely(type) ? type : datatype_if_predefined(mpi_handle(argument));
}

/* For one that the library has just accepted. */
const struct datatype *datatype_learn(uintptr_t argument);
void datatype_forget(uintptr_t handle);

ALWAYS_INLINE int64_t datatype_bytes(const struct datatype *type, int64_t count)
{
    int64_t bytes = 0;
    if (count && ((type->size | count) < 0 || __builtin_mul_overflow(count, type->size, &bytes)))
        return NO_VALUE;
    return bytes;
}

/* The bytes of a call that has succeeded, which were `expected` before it. */
ALWAYS_INLINE int64_t datatype_bytes_after(uintptr_t argument, int64_t count, int64_t expected)
{
    if (likely(expected != NO_VALUE) || count <= 0)
        return expected;
    return datatype_bytes(datatype_learn(argument), count);
}

/* Whether copies of it, end to end, cover all bytes from 0 on. */
bool datatype_is_dense(const struct datatype *type);

enum { MAX_DESCRIPTION_BYTES = 512 };

/* Such as `resized(0,128,contiguous(16,MPI_INT))`, in a buffer of MAX_DESCRIPTION_BYTES. */
struct argument datatype_description(const struct datatype *type, char *buffer);
