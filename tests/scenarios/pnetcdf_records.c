// Two ranks write their halves of three records of a PnetCDF variable and read one back.
// build: mpicc.openmpi -O2 {src} -o {exe} -lpnetcdf
// run: {exe}
// ranks: 2
// exit: 0
// expect: pnetcdf write ocean.nc calls=6 bytes=24000
// expect: pnetcdf read ocean.nc calls=2 bytes=8000
#include "check.h"

#include <mpi.h>
#include <pnetcdf.h>
#include <stdio.h>
#include <stdlib.h>

#define NC_OK(call) CHECK((call) == NC_NOERR)

enum { CELLS_PER_RANK = 500 };

int main(int argc, char **argv)
{
    static double values[CELLS_PER_RANK];
    int rank, file, dimensions[2], variable;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    NC_OK(ncmpi_create(MPI_COMM_WORLD, "ocean.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    NC_OK(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    NC_OK(ncmpi_def_dim(file, "cell", 2 * CELLS_PER_RANK, &dimensions[1]));
    NC_OK(ncmpi_def_var(file, "salinity", NC_DOUBLE, 2, dimensions, &variable));
    NC_OK(ncmpi_enddef(file));

    MPI_Offset start[] = {0, rank * CELLS_PER_RANK}, count[] = {1, CELLS_PER_RANK};
    for (start[0] = 0; start[0] < 3; start[0]++) {
        values[0] = 10 * start[0] + rank;
        NC_OK(ncmpi_put_vara_double_all(file, variable, start, count, values));
    }
    start[0] = 1;
    NC_OK(ncmpi_get_vara_double_all(file, variable, start, count, values));
    CHECK(values[0] == 10 + rank);
    NC_OK(ncmpi_close(file));
    MPI_Finalize();
    return 0;
}
