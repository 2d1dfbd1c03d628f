/* Writes rows of a classic file, which NetCDF gathers into pages. */
#include "library.h"

#include <netcdf.h>

int main(int argc, char **argv)
{
    struct job job = start_job(argc, argv);
    int file, dimensions[2], variable;
    NEED(!nc_create(job.path, NC_CLOBBER, &file));
    NEED(!nc_def_dim(file, "row", job.rounds, &dimensions[0]));
    NEED(!nc_def_dim(file, "cell", CELLS, &dimensions[1]));
    NEED(!nc_def_var(file, "heat", NC_DOUBLE, 2, dimensions, &variable));
    NEED(!nc_set_fill(file, NC_NOFILL, NULL));
    NEED(!nc_enddef(file));
    for (long round = 0; round < job.rounds; round++)
        NEED(!nc_put_vara_double(file, variable, (size_t[]){round, 0}, (size_t[]){1, CELLS},
                                 job.values));
    NEED(!nc_close(file));
    return MPI_Finalize();
}
