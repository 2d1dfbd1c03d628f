/* Posts a request for each row, and waits after every ROWS of them. */
#include "library.h"

#include <pnetcdf.h>

int main(int argc, char **argv)
{
    struct job job = start_job(argc, argv);
    int file, dimensions[2], variable, request;
    NEED(!ncmpi_create(MPI_COMM_SELF, job.path, NC_CLOBBER, MPI_INFO_NULL, &file));
    NEED(!ncmpi_def_dim(file, "row", job.rounds, &dimensions[0]));
    NEED(!ncmpi_def_dim(file, "cell", CELLS, &dimensions[1]));
    NEED(!ncmpi_def_var(file, "heat", NC_DOUBLE, 2, dimensions, &variable));
    NEED(!ncmpi_enddef(file));
    for (long round = 0; round < job.rounds; round++) {
        NEED(!ncmpi_iput_vara_double(file, variable, (MPI_Offset[]){round, 0},
                                     (MPI_Offset[]){1, CELLS}, job.values, &request));
        if ((round + 1) % ROWS == 0 || round + 1 == job.rounds)
            NEED(!ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));
    }
    NEED(!ncmpi_close(file));
    return MPI_Finalize();
}
