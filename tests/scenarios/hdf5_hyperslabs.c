// Two ranks write row blocks of a 64 x 128 dataset collectively, then read column blocks.
// In a second write rank 1 selects nothing.
// build: h5pcc.openmpi -shlib -O2 {src} -o {exe}
// run: {exe}
// ranks: 2
// exit: 0
// expect: hdf5 write grid.h5 calls=4 bytes=98304
// expect: hdf5 read grid.h5 calls=2 bytes=16384
#include "check.h"

#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 64, COLUMNS = 128 };

// Selects a block of the file's dataspace and returns a matching dataspace for memory.
static hid_t select_block(hid_t space, hsize_t row, hsize_t column, hsize_t rows, hsize_t columns)
{
    hsize_t start[] = {row, column}, count[] = {rows, columns};
    CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0);
    return H5Screate_simple(2, count, NULL);
}

int main(int argc, char **argv)
{
    static double values[ROWS / 2 * COLUMNS];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < ROWS / 2 * COLUMNS; i++)
        values[i] = rank + 1;

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    CHECK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL) >= 0);
    CHECK(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE) >= 0);
    hid_t file = H5Fcreate("grid.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    hid_t dataset =
        H5Dcreate2(file, "grid", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    CHECK(file >= 0 && dataset >= 0);

    hid_t memory = select_block(space, rank * ROWS / 2, 0, ROWS / 2, COLUMNS);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, transfer, values) >= 0);
    if (rank == 1)
        CHECK(H5Sselect_none(space) >= 0 && H5Sselect_none(memory) >= 0);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, transfer, values) >= 0);
    CHECK(H5Sclose(memory) >= 0);
    CHECK(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0);

    memory = select_block(space, 0, rank * 16, ROWS, 16);
    CHECK(H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, transfer, values) >= 0);
    CHECK(values[0] == 1 && values[ROWS * 16 - 1] == 2);

    CHECK(H5Sclose(memory) >= 0 && H5Sclose(space) >= 0 && H5Dclose(dataset) >= 0);
    CHECK(H5Pclose(transfer) >= 0 && H5Pclose(access) >= 0 && H5Fclose(file) >= 0);
    MPI_Finalize();
    return 0;
}
