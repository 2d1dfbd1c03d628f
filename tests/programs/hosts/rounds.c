/* The ranks write a file in turn, so the order of their writes is known. */
#include "mpi/checked.h"

#include <string.h>

int main(int argc, char **argv)
{
    int rank = start(), size;
    OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
    /* The variables that the user has the launcher forward. */
    for (int i = 1; i < argc; i++)
        CHECK(getenv(argv[i]));
    for (int turn = 0; turn < size; turn++) {
        MPI_File file = create(MPI_COMM_WORLD, "written", MPI_INFO_NULL);
        if (turn == rank)
            OK(MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
        OK(MPI_File_close(&file));
    }
    OK(MPI_Finalize());
    return 0;
}
