/* Each MPI_File_write_at becomes one pwrite. */
#include "library.h"

int main(int argc, char **argv)
{
    struct job job = start_job(argc, argv);
    MPI_File file;
    NEED(!MPI_File_open(MPI_COMM_SELF, job.path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                        &file));
    for (long round = 0; round < job.rounds; round++)
        NEED(!MPI_File_write_at(file, round * sizeof job.values, job.values, CELLS, MPI_DOUBLE,
                                MPI_STATUS_IGNORE));
    NEED(!MPI_File_close(&file));
    return MPI_Finalize();
}
