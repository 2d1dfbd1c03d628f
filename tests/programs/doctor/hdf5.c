/* As posix.c, for the rules that look beneath parallel HDF5. */
#include "mpi_modes.h"

#include <hdf5.h>
#include <sys/mman.h>

struct writing {
    hsize_t rows, columns; /* of each rank's part, which lie side by side */
    hid_t type_in_file, creation;
    int protection; /* of the array */
};

static void write_field(struct writing how)
{
    hsize_t whole[] = {how.rows, how.columns * (hsize_t)size}, part[] = {how.rows, how.columns};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(2, whole, NULL);
    hid_t field =
        H5Dcreate2(file, "field", how.type_in_file, space, H5P_DEFAULT, how.creation, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, how.columns * (hsize_t)rank}, NULL,
                        part, NULL);
    void *array = mmap(NULL, how.rows * how.columns * sizeof(double), how.protection,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(H5Dwrite(field, H5T_NATIVE_DOUBLE, H5Screate_simple(2, part, NULL), space, transfer,
                   array) >= 0);
    CHECK(H5Dclose(field) >= 0 && H5Fclose(file) >= 0);
}

/* Each rank has 2.5 GiB, which cannot be read: it crashes where a library's int would overflow. */
static void huge_array(bool sick)
{
    write_field((struct writing){sick ? 2560 : 2, MIB / sizeof(double), H5T_NATIVE_DOUBLE,
                                 H5P_DEFAULT, sick ? PROT_NONE : PROT_READ});
}

static void compressed_array(bool sick)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){16, 16 * (hsize_t)size});
    H5Pset_deflate(creation, 1);
    write_field(
        (struct writing){64, 16, H5T_NATIVE_DOUBLE, creation, sick ? PROT_NONE : PROT_READ});
}

static void collective_fallback(bool sick)
{
    write_field((struct writing){16, 16 * KIB, sick ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE,
                                 H5P_DEFAULT, PROT_READ});
}

static void write_amplification(bool sick)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){16, 16 * KIB});
    H5Pset_fill_time(creation, sick ? H5D_FILL_TIME_ALLOC : H5D_FILL_TIME_NEVER);
    write_field((struct writing){16, 16 * KIB, H5T_NATIVE_DOUBLE, creation, PROT_READ});
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        MODE(huge_array),
        MODE(compressed_array),
        MODE(collective_fallback),
        MODE(write_amplification),
        {0},
    };
    return run_mode_on_ranks(modes, argc, argv);
}
