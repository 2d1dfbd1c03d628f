/* All that the command needs of MPI. It is a module of its own, so that only a command that a
 * launcher started loads MPI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRANSPORT_SYMBOL "iotrail_transport"

struct transport {
    /* False, with MPI ended again, unless it finds this process to be that rank of so many. */
    bool (*start)(int rank, int size);
    void (*send)(int rank, const void *bytes, size_t length);
    /* `length` is what was sent. */
    void (*receive)(int rank, void *bytes, size_t length);
    void (*stop)(void);
};
