// Two ranks use derived datatypes through a strided view, then a displaced view counted in doubles.
// Bytes follow a datatype's size, not its span, and the extent is in bytes of the file.
// build: mpicc.openmpi -O2 {src} -o {exe}
// run: {exe}
// ranks: 2
// mpi: openmpi
// exit: 0
// expect: mpiio open strided.dat calls=2
// expect: mpiio write strided.dat calls=8 bytes=8192
// expect: mpiio read strided.dat calls=2 bytes=2048
// expect: mpiio sync strided.dat calls=2
// expect: mpiio write displaced.dat calls=2 bytes=2048 extent=6144
#include "check.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define MPI_OK(call) CHECK((call) == MPI_SUCCESS)

static MPI_File create(const char *name)
{
    MPI_File file;
    MPI_OK(
        MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file));
    return file;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_OK(MPI_Init(&argc, &argv));
    MPI_OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));

    // In memory: every other int of 512. In the file: runs of 16 ints, the ranks taking turns.
    MPI_Datatype every_other, run, turns;
    MPI_OK(MPI_Type_vector(256, 1, 2, MPI_INT, &every_other));
    MPI_OK(MPI_Type_contiguous(16, MPI_INT, &run));
    MPI_OK(MPI_Type_create_resized(run, 0, 32 * sizeof(int), &turns));
    MPI_OK(MPI_Type_commit(&every_other));
    MPI_OK(MPI_Type_commit(&turns));

    static int out[512], in[512];
    for (int i = 0; i < 512; i++)
        out[i] = 1000 * rank + i;
    MPI_File file = create("strided.dat");
    MPI_OK(
        MPI_File_set_view(file, rank * 16 * sizeof(int), MPI_INT, turns, "native", MPI_INFO_NULL));
    for (int step = 0; step < 4; step++)
        MPI_OK(MPI_File_write_all(file, out, 1, every_other, MPI_STATUS_IGNORE));
    MPI_OK(MPI_File_sync(file));
    MPI_OK(MPI_File_read_at_all(file, 0, in, 1, every_other, MPI_STATUS_IGNORE));
    CHECK(in[510] == out[510]);
    MPI_OK(MPI_File_close(&file));

    static double values[128];
    file = create("displaced.dat");
    MPI_OK(MPI_File_set_view(file, 4096, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL));
    MPI_OK(MPI_File_write_at(file, rank * 128, values, 128, MPI_DOUBLE, MPI_STATUS_IGNORE));
    MPI_OK(MPI_File_close(&file));

    MPI_OK(MPI_Type_free(&every_other));
    MPI_OK(MPI_Type_free(&run));
    MPI_OK(MPI_Type_free(&turns));
    MPI_OK(MPI_Finalize());
    return 0;
}
