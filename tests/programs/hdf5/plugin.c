/* Built once for each HDF5 library, and loaded privately. */
#include "common.h"

static hid_t file, dataset;

hid_t begin(const char *name, int count)
{
    file = create_file(name);
    return dataset = create_ints(file, name, count);
}

int finish(void)
{
    write_zeros(dataset);
    OK(H5Dclose(dataset));
    return H5Fclose(file);
}
