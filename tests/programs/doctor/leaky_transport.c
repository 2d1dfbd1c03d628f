/* A part of an MPI library that makes a shared-memory file for each communicator, and forgets it
 * when the communicator is freed, unless the variable TRANSPORT_IS_FIXED is set. */
#include "check.h"

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

static int segment = -1;

static __attribute__((noinline)) void attach_segment(void)
{
    static int count;
    char name[64];
    snprintf(name, sizeof name, "/dev/shm/transport-%d-%d", getpid(), count++);
    segment = open(name, O_CREAT | O_RDWR, 0600);
    unlink(name);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    attach_segment();
    return PMPI_Comm_dup(comm, copy);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    if (getenv("TRANSPORT_IS_FIXED"))
        close(segment);
    return PMPI_Comm_free(comm);
}
