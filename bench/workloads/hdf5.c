/* Selects a row and writes it. The dataset fits HDF5's sieve buffer, so no call goes further. */
#include "library.h"

#include <hdf5.h>

int main(int argc, char **argv)
{
    struct job job = start_job(argc, argv);
    const hsize_t count[] = {1, CELLS};
    hid_t file = H5Fcreate(job.path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, CELLS}, NULL);
    hid_t row = H5Screate_simple(2, count, NULL);
    hid_t type = H5T_NATIVE_DOUBLE;
    hid_t dataset = H5Dcreate2(file, "heat", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    for (long round = 0; round < job.rounds; round++) {
        const hsize_t start[] = {round % ROWS, 0};
        NEED(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0);
        NEED(H5Dwrite(dataset, type, row, space, H5P_DEFAULT, job.values) >= 0);
    }
    NEED(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
    return MPI_Finalize();
}
