/* Uses NetCDF in the way that the argument names. */
#include "check.h"

#include <netcdf.h>
#include <netcdf_mem.h>
#include <string.h>
#include <unistd.h>

#define OK(call) CHECK((call) == NC_NOERR)

static double values[64];

static int define(const char *path, int mode, int *variable)
{
    int file, dimensions[2];
    OK(nc_create(path, mode, &file));
    OK(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    OK(nc_def_dim(file, "cell", 8, &dimensions[1]));
    OK(nc_def_var(file, "heat", NC_FLOAT, 2, dimensions, variable));
    return file;
}

static void transfers(int mode)
{
    int heat, file = define("data.nc", mode, &heat);
    const size_t start[] = {1, 2}, count[] = {2, 3};
    OK(nc_put_att_text(file, heat, "units", 6, "secret"));
    OK(nc_put_att_double(file, NC_GLOBAL, "range", NC_FLOAT, 2, values));
    OK(nc_enddef(file));
    CHECK(chdir("/") == 0);
    OK(nc_put_vara_double(file, heat, start, count, values));
    OK(nc_put_vara(file, heat, start, count, values));
    OK(nc_put_var1_short(file, heat, start, (short[]){1}));
    OK(nc_put_vars_int(file, heat, start, count, (ptrdiff_t[]){1, 2}, (int[6]){0}));
    OK(nc_put_varm_double(file, heat, start, count, NULL, (ptrdiff_t[]){1, 2}, values));
    CHECK(ncvarput(file, heat, (long[]){0, 0}, (long[]){1, 8}, values) != -1);
    CHECK(nc_put_var1_double(file, heat, start, (double[]){1e300}) == NC_ERANGE);
    CHECK(nc_put_vara_double(file, heat, (size_t[]){0, 7}, count, values) == NC_EEDGE);
    CHECK(nc_put_vara_double(file, 99, start, count, values) == NC_ENOTVAR);
    OK(nc_get_var_double(file, heat, values));
    OK(nc_get_att_double(file, NC_GLOBAL, "range", values));
    OK(nc_sync(file));
    OK(nc_close(file));
    CHECK(nc_sync(file) == NC_EBADID);
    CHECK(nc_open("/missing.nc", NC_NOWRITE, &file) != NC_NOERR);
}

static void groups(void)
{
    int heat, file = define("data.nc", NC_NETCDF4, &heat), outer, inner, level, wind, pair, copy;
    OK(nc_def_var_chunking(file, heat, NC_CHUNKED, (size_t[]){4, 2}));
    OK(nc_def_var_deflate(file, heat, 1, 1, 5));
    OK(nc_def_grp(file, "model", &outer));
    OK(nc_def_grp(outer, "air", &inner));
    OK(nc_def_opaque(file, 24, "pair", &pair));
    OK(nc_def_dim(inner, "level", 8, &level));
    OK(nc_def_var(inner, "wind", pair, 1, &level, &wind));
    OK(nc_put_var(inner, wind, values));
    OK(nc_rename_var(inner, wind, "gale"));
    OK(nc_rename_grp(outer, "run"));
    OK(nc_get_var(inner, wind, values));
    OK(nc_put_var1_double(file, heat, (size_t[]){0, 0}, values));
    OK(nc_create("copy.nc", NC_NETCDF4, &copy));
    OK(nc_def_dim(copy, "time", NC_UNLIMITED, NULL));
    OK(nc_def_dim(copy, "cell", 8, NULL));
    OK(nc_copy_var(file, heat, copy));
    OK(nc_close(copy));
    OK(nc_close(file));

    /* The ids of the closed file now mean another. */
    OK(nc_create_mem("label.nc", 0, 1024, &file));
    OK(nc_def_var(file, "scalar", NC_INT, 0, NULL, &heat));
    OK(nc_enddef(file));
    OK(nc_put_var(file, heat, values));
    OK(nc_close(file));
}

/* The variable's id is the first thing that the library hears of it. */
static void unprepared(void)
{
    int file;
    OK(nc_open("data.nc", NC_NOWRITE, &file));
    OK(nc_get_vara_double(file, 0, (size_t[]){0, 0}, (size_t[]){1, 8}, values));
    OK(nc_get_var_double(file, 0, values));
    OK(nc_close(file));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "classic") == 0)
        transfers(NC_CLOBBER);
    if (strcmp(argv[1], "netcdf4") == 0)
        transfers(NC_NETCDF4);
    if (strcmp(argv[1], "groups") == 0)
        groups();
    if (strcmp(argv[1], "unprepared") == 0)
        unprepared();
    return 0;
}
