/* Writes the files keep.* and drop.* through every layer, inside a region. */
#include "check.h"

#include <iotrail/region.h>

#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

/* pnetcdf.h defines the same names as netcdf.h. */
int ncmpi_create(MPI_Comm comm, const char *path, int mode, MPI_Info info, int *ncid);
int ncmpi_close(int ncid);

static const char *named(const char *stem, const char *extension)
{
    static char path[64];
    snprintf(path, sizeof path, "%s.%s", stem, extension);
    return path;
}

static void write_files(const char *stem)
{
    FILE *text = fopen(named(stem, "txt"), "a");
    CHECK(text && fputs("a line\n", text) >= 0 && fclose(text) == 0);

    /* NetCDF-4 goes through HDF5 and MPI-IO. */
    int file, variable;
    CHECK(!nc_create_par(named(stem, "nc4"), NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    CHECK(!nc_def_var(file, "answer", NC_INT, 0, NULL, &variable));
    CHECK(!nc_put_var_int(file, variable, (int[]){42}));
    CHECK(!nc_close(file));

    CHECK(!ncmpi_create(MPI_COMM_WORLD, named(stem, "nc"), NC_CLOBBER, MPI_INFO_NULL, &file));
    CHECK(!ncmpi_close(file));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    iotrail_region_begin("output");
    write_files("keep");
    write_files("drop");
    MPI_Sendrecv_replace(&argc, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    iotrail_region_end("output");
    return MPI_Finalize();
}
