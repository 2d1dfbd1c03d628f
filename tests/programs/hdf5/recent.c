/* What came after 1.10. */
#include "common.h"

int main(void)
{
#if H5_VERSION_GE(1, 14, 0)
    static int values[100];
    hid_t events = OK(H5EScreate());
    hid_t file = OK(H5Fcreate_async("recent.h5", H5F_ACC_TRUNC, 0, 0, events));
    hid_t space = OK(H5Screate_simple(1, LIST(10), NULL));
    hid_t first = OK(H5Dcreate_async(file, "first", H5T_NATIVE_INT, space, 0, 0, 0, events));
    hid_t second = create_ints(file, "second", 20);
    OK(H5Dwrite_async(first, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values, events));

    hid_t datasets[] = {first, second}, types[] = {H5T_NATIVE_INT, H5T_NATIVE_SHORT};
    hid_t all[] = {H5S_ALL, H5S_ALL};
    OK(H5Dwrite_multi(2, datasets, types, all, all, 0, (const void *[]){values, values}));
    OK(H5Eset_auto2(H5E_DEFAULT, NULL, NULL));
    types[1] = H5T_C_S1;
    CHECK(H5Dread_multi(2, datasets, types, all, all, 0, (void *[]){values, values}) < 0);
    CHECK(H5Eget_num(H5E_DEFAULT) > 0);

    hid_t list = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_dataset_io_hyperslab_selection(list, 1, H5S_SELECT_SET, LIST(3), NULL, LIST(7),
                                             NULL));
    OK(H5Dwrite(second, H5T_NATIVE_INT, H5S_BLOCK, H5S_PLIST, list, values));

    H5O_info2_t info;
    OK(H5Oget_info3(second, &info, H5O_INFO_BASIC));
    read_once(OK(H5Oopen_by_token(file, info.token)));
    H5R_ref_t reference;
    OK(H5Rcreate_object(file, "first", H5P_DEFAULT, &reference));
    read_once(OK(H5Ropen_object(&reference, H5P_DEFAULT, H5P_DEFAULT)));
    OK(H5Rdestroy(&reference));
    OK(H5Fclose_async(file, events));
#endif
}
