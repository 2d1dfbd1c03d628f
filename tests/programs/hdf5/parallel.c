/* Two ranks write collectively, independently, and with a transform that forbids it. */
#include "common.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    static int values[100];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t access = OK(H5Pcreate(H5P_FILE_ACCESS)), list = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    hid_t file =
        OK(H5Fcreate(argc > 1 ? argv[1] : "shared.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t dataset = create_ints(file, "rows", 200);
    hid_t space = OK(H5Dget_space(dataset)), memory = OK(H5Screate_simple(1, LIST(100), NULL));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, LIST(rank * 100), NULL, LIST(100), NULL));

    OK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, list, values));
    OK(H5Pset_dxpl_mpio(list, H5FD_MPIO_COLLECTIVE));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, list, values));
#if H5_VERSION_GE(1, 14, 1)
    OK(H5Pset_selection_io(list, H5D_SELECTION_IO_MODE_OFF));
#endif
    OK(H5Pset_data_transform(list, "x+1"));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, list, values));
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, space, H5P_DEFAULT, values));

    OK(H5Dclose(dataset));
    OK(H5Fclose(file));
    MPI_Finalize();
}
