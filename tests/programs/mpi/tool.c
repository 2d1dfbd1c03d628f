/* A profiling tool, which counts writes and has a call of its own. */
#include <mpi.h>
#include <stdio.h>

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count,
                      MPI_Datatype type, MPI_Status *status)
{
    MPI_Offset size;
    puts("the tool saw a write");
    PMPI_File_get_size(file, &size);
    return PMPI_File_write_at(file, offset, buffer, count, type, status);
}
