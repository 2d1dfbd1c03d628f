// Two ranks write through POSIX and MPI-IO, then rank 1 calls MPI_Abort.
// build: mpicc.openmpi -O2 {src} -o {exe}
// run: {exe}
// ranks: 2
// exit: any
// expect: posix write progress.log calls=100 bytes=6400
// expect: mpiio write state.dat calls=20 bytes=20480
#include "check.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char block[1024];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int fd = open("progress.log", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < 50; i++)
        CHECK(pwrite(fd, block, 64, (2 * i + rank) * 64) == 64);

    MPI_File file;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "state.dat", MPI_MODE_WRONLY | MPI_MODE_CREATE,
                        MPI_INFO_NULL, &file) == MPI_SUCCESS);
    for (int i = 0; i < 10; i++)
        CHECK(MPI_File_write_at(file, (2 * i + rank) * 1024, block, 1024, MPI_BYTE,
                                MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 3);
    MPI_Barrier(MPI_COMM_WORLD); // Rank 0 waits here until the launcher ends it.
    MPI_Finalize();
    return 0;
}
