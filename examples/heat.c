/* A small simulation with a common flaw. Each rank owns some columns of a grid, and saves them with
 * an independent HDF5 write, which becomes one small system call for each row.
 *
 *   heat [collective]      `collective` applies the cure; see docs/first-steps.md
 */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 2048, COLUMNS_PER_RANK = 64, STEPS = 8 };

static double grid[ROWS][COLUMNS_PER_RANK];

static void diffuse(void)
{
    for (int row = 1; row < ROWS - 1; row++)
        for (int column = 0; column < COLUMNS_PER_RANK; column++)
            grid[row][column] = (grid[row - 1][column] + grid[row + 1][column]) / 2;
}

static void save(hid_t file, hid_t transfer, int step, int rank, int ranks)
{
    char name[32];
    snprintf(name, sizeof name, "temperature_%d", step);
    hsize_t whole[] = {ROWS, (hsize_t)ranks * COLUMNS_PER_RANK};
    hsize_t start[] = {0, (hsize_t)rank * COLUMNS_PER_RANK};
    hsize_t mine[] = {ROWS, COLUMNS_PER_RANK};

    hid_t in_file = H5Screate_simple(2, whole, NULL);
    hid_t in_memory = H5Screate_simple(2, mine, NULL);
    hid_t dataset =
        H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, mine, NULL);
    if (H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, grid) < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    H5Dclose(dataset);
    H5Sclose(in_memory);
    H5Sclose(in_file);
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    if (argc > 1 && strcmp(argv[1], "collective") == 0)
        H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("heat.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    if (file < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);

    for (int column = 0; column < COLUMNS_PER_RANK; column++)
        grid[0][column] = 100;
    for (int step = 0; step < STEPS; step++) {
        diffuse();
        save(file, transfer, step, rank, ranks);
    }

    H5Fclose(file);
    H5Pclose(transfer);
    H5Pclose(access);
    MPI_Finalize();
    return 0;
}
