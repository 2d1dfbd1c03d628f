/* Two ranks write a NetCDF-4 file, and read a whole variable that can grow. */
#include "check.h"

#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

#define OK(call) CHECK((call) == NC_NOERR)

int main(int argc, char **argv)
{
    int rank, file, time, heat, values[2] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(nc_create_par("data.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    OK(nc_def_dim(file, "time", NC_UNLIMITED, &time));
    OK(nc_def_var(file, "heat", NC_INT, 1, &time, &heat));
    OK(nc_var_par_access(file, heat, NC_COLLECTIVE));
    OK(nc_put_vara_int(file, heat, (size_t[]){rank}, (size_t[]){1}, values));
    OK(nc_get_var_int(file, heat, values));
    OK(nc_close(file));
    MPI_Finalize();
    return 0;
}
