// Writes five records of a NetCDF-4 variable, reopens the file and reads two of them in one call.
// build: cc -O2 {src} -o {exe} -lnetcdf
// run: {exe}
// exit: 0
// expect: netcdf write climate.nc calls=5 bytes=20000
// expect: netcdf read climate.nc calls=1 bytes=8000
#include "check.h"

#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>

#define NC_OK(call) CHECK((call) == NC_NOERR)

enum { CELLS = 1000 };

int main(void)
{
    static float values[2 * CELLS];
    int file, dimensions[2], variable;
    NC_OK(nc_create("climate.nc", NC_NETCDF4, &file));
    NC_OK(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    NC_OK(nc_def_dim(file, "cell", CELLS, &dimensions[1]));
    NC_OK(nc_def_var(file, "temperature", NC_FLOAT, 2, dimensions, &variable));
    NC_OK(nc_enddef(file));
    for (size_t step = 0; step < 5; step++) {
        values[0] = step;
        NC_OK(nc_put_vara_float(file, variable, (size_t[]){step, 0}, (size_t[]){1, CELLS}, values));
    }
    NC_OK(nc_close(file));

    NC_OK(nc_open("climate.nc", NC_NOWRITE, &file));
    NC_OK(nc_inq_varid(file, "temperature", &variable));
    NC_OK(nc_get_vara_float(file, variable, (size_t[]){2, 0}, (size_t[]){2, CELLS}, values));
    CHECK(values[0] == 2 && values[CELLS] == 3);
    NC_OK(nc_close(file));
    return 0;
}
