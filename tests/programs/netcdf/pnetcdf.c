/* Two ranks use each kind of transfer that PnetCDF has. */
#include "check.h"

#include <mpi.h>
#include <pnetcdf.h>

#define OK(call) CHECK((call) == NC_NOERR)

static double values[64];
static int file, salt, depth;
static MPI_Offset start[2], count[] = {1, 4};

static void blocking(void)
{
    MPI_Datatype spaced;
    MPI_Type_vector(2, 1, 3, MPI_DOUBLE, &spaced);
    MPI_Type_commit(&spaced);
    OK(ncmpi_put_vara_double_all(file, salt, start, count, values));
    OK(ncmpi_put_vara_all(file, salt, start, count, values, 2, spaced));
    OK(ncmpi_put_vara_all(file, salt, start, count, values, -1, MPI_SHORT));
    OK(ncmpi_put_vara_all(file, salt, start, count, values, 77, MPI_DATATYPE_NULL));
    MPI_Offset *starts[] = {start, (MPI_Offset[]){1, start[1]}};
    MPI_Offset *counts[] = {count, (MPI_Offset[]){1, 2}};
    OK(ncmpi_put_varn_double_all(file, salt, 2, starts, counts, values));
    OK(ncmpi_mput_vara_all(file, 2, (int[]){salt, depth}, (MPI_Offset *[]){start, &start[1]},
                           (MPI_Offset *[]){count, &count[1]}, (void *[]){values, values + 8},
                           (MPI_Offset[]){4, 4}, (MPI_Datatype[]){MPI_DOUBLE, MPI_SHORT}));
    OK(ncmpi_get_var_double_all(file, salt, values));
    OK(ncmpi_get_vard_all(file, depth, MPI_INT, values, 1, MPI_DOUBLE));
    OK(ncmpi_begin_indep_data(file));
    OK(ncmpi_get_var1_double(file, salt, start, values));
    OK(ncmpi_end_indep_data(file));
    MPI_Type_free(&spaced);
}

static void nonblocking(void)
{
    int ids[2], statuses[2];
    OK(ncmpi_buffer_attach(file, 1024));
    OK(ncmpi_iput_vara_double(file, salt, start, count, values, &ids[0]));
    OK(ncmpi_bput_vara_double(file, depth, &start[1], &count[1], values, &ids[1]));
    CHECK(ncmpi_wait(file, 2, ids, statuses) == NC_ENOTINDEP);
    OK(ncmpi_wait_all(file, 2, ids, statuses));
    OK(ncmpi_buffer_detach(file));

    OK(ncmpi_iget_var1_double(file, salt, start, values, NULL));
    OK(ncmpi_iput_var1_double(file, salt, start, values + 8, NULL));
    OK(ncmpi_wait_all(file, NC_PUT_REQ_ALL, NULL, NULL));
    OK(ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));

    OK(ncmpi_iput_var1_float(file, salt, start, (float[]){0}, ids));
    OK(ncmpi_cancel(file, 1, ids, statuses));
}

int main(int argc, char **argv)
{
    int rank, dimensions[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    start[1] = 4 * rank;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "nc_var_align_size", "8");
    OK(ncmpi_create(MPI_COMM_WORLD, "ufs:data.nc", NC_64BIT_DATA, hints, &file));
    OK(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    OK(ncmpi_def_dim(file, "cell", 8, &dimensions[1]));
    OK(ncmpi_def_var(file, "salt", NC_FLOAT, 2, dimensions, &salt));
    OK(ncmpi_def_var(file, "depth", NC_INT, 1, &dimensions[1], &depth));
    OK(ncmpi_enddef(file));
    blocking();
    nonblocking();
    OK(ncmpi_close(file));
    MPI_Finalize();
    return 0;
}
