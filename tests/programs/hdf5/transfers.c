/* Each kind of selection, type and storage, on a dataset of its own. */
#include "common.h"

#include <hdf5_hl.h>

static double buffer[4096];

static void write_selected(hid_t dataset, hid_t space)
{
    hid_t memory = OK(H5Screate_simple(1, LIST(OK(H5Sget_select_npoints(space))), NULL));
    OK(H5Dwrite(dataset, H5T_NATIVE_FLOAT, memory, space, H5P_DEFAULT, buffer));
    OK(H5Sclose(memory));
}

static void selections(hid_t file)
{
    hid_t space = OK(H5Screate_simple(2, LIST(20, 30), NULL));
    hid_t grid = OK(H5Dcreate2(file, "grid", H5T_IEEE_F64BE, space, 0, 0, 0));
    write_selected(grid, space);
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, LIST(1, 2), LIST(4, 5), LIST(3, 2), LIST(2, 3)));
    write_selected(grid, space);
    hid_t copy = OK(H5Scopy(space));
    write_selected(grid, copy);
    OK(H5Sselect_hyperslab(space, H5S_SELECT_OR, LIST(19, 29), NULL, LIST(1, 1), NULL));
    write_selected(grid, space);
    OK(H5Sselect_elements(space, H5S_SELECT_SET, 3, LIST(5, 6, 2, 9, 7, 1)));
    write_selected(grid, space);
    OK(H5Sselect_none(space));
    write_selected(grid, space);
    OK(H5Soffset_simple(space, (hssize_t[]){10, 10}));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, LIST(1, 1), NULL, LIST(2, 2), NULL));
    write_selected(grid, space);
}

static void growing(hid_t file)
{
    hid_t creation = OK(H5Pcreate(H5P_DATASET_CREATE));
    OK(H5Pset_chunk(creation, 1, LIST(16)));
    OK(H5Pset_shuffle(creation));
    OK(H5Pset_deflate(creation, 4));
    hid_t space = OK(H5Screate_simple(1, LIST(10), LIST(H5S_UNLIMITED)));
    hid_t first = OK(H5Dcreate2(file, "log", H5T_NATIVE_INT, space, 0, creation, 0));
    hid_t second = OK(H5Dopen2(file, "log", H5P_DEFAULT));
    write_zeros(first);
    OK(H5Dset_extent(second, LIST(25)));
    write_zeros(first);

    uint32_t skipped;
    OK(H5Dwrite_chunk(first, H5P_DEFAULT, 3, LIST(16), 64, buffer));
    OK(H5DOread_chunk(first, H5P_DEFAULT, LIST(16), &skipped, buffer));
}

static void types(hid_t file)
{
    hid_t type = OK(H5Tcopy(H5T_C_S1));
    OK(H5Tset_size(type, 8));
    hid_t text = OK(H5Dcreate2(file, "text", type, OK(H5Screate(H5S_SCALAR)), 0, 0, 0));
    OK(H5Dwrite(text, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
    OK(H5Tset_size(type, 24));
    OK(H5Dwrite(text, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
    write_zeros(OK(H5Dcreate2(file, "null", H5T_STD_U16BE, OK(H5Screate(H5S_NULL)), 0, 0, 0)));
}

static void high_level(hid_t file)
{
    OK(H5LTmake_dataset_double(file, "lite", 2, LIST(3, 4), buffer));
    OK(H5LTset_attribute_double(file, "lite", "range", buffer, 2));
    OK(H5LTget_attribute_float(file, "lite", "range", (float *)buffer));
    hid_t table = OK(H5PTcreate_fl(file, "packets", H5T_NATIVE_SHORT, 8, -1));
    OK(H5PTappend(table, 5, buffer));
    OK(H5PTclose(table));
}

static void doubles_pass_through(void)
{
    double left, middle, right;
    hid_t list = OK(H5Pcreate(H5P_DATASET_XFER));
    OK(H5Pset_btree_ratios(list, 0.125, 0.25, 0.75));
    OK(H5Pget_btree_ratios(list, &left, &middle, &right));
    CHECK(left == 0.125 && middle == 0.25 && right == 0.75);
}

int main(void)
{
    hid_t file = create_file("data.h5");
    selections(file);
    growing(file);
    types(file);
    high_level(file);
    doubles_pass_through();
    OK(H5Fclose(file));
}
