/* Prints all that a program can see of errors and ids, which tracing must not change. */
#include "common.h"

static herr_t print_error(unsigned depth, const H5E_error2_t *error, void *data)
{
    (void)data;
    printf("  %u %s: %s\n", depth, error->func_name, error->desc);
    return 0;
}

static herr_t printer(hid_t stack, void *data)
{
    printf("printer %s\n", (const char *)data);
    return H5Ewalk2(stack, H5E_WALK_UPWARD, print_error, NULL);
}

static hid_t show(hid_t result)
{
    printf("%lld with %zd errors\n", (long long)result, H5Eget_num(H5E_DEFAULT));
    return result;
}

int main(void)
{
    int values[8] = {0};
    show(H5dont_atexit());
    OK(H5Eset_auto2(H5E_DEFAULT, printer, "of the program"));
    hid_t file = show(create_file("errors.h5"));
    hid_t dataset = show(create_ints(file, "data", 8));
    hid_t space = OK(H5Dget_space(dataset)), closed = OK(H5Scopy(space));
    OK(H5Sclose(closed));

    show(H5Dwrite(dataset, H5T_NATIVE_INT, closed, closed, H5P_DEFAULT, values));
    show(H5Dwrite(dataset, space, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    show(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, space, values));
    show(H5Dread(file, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    show(H5Dread(-1, -1, -1, -1, -1, values));
    show(H5Aread(dataset, H5T_NATIVE_INT, values));
    show(H5Dcreate2(file, "data", H5T_NATIVE_INT, space, 0, 0, 0));
    show(H5Dcreate2(file, NULL, -1, file, file, file, file));
    show(H5Acreate2(H5T_NATIVE_INT, "a", H5T_NATIVE_INT, dataset, 0, 0));
    show(H5Dopen2(file, "absent", H5P_DEFAULT));
    show(H5Dset_extent(space, LIST(1)));
    show(H5Sselect_hyperslab(dataset, H5S_SELECT_SET, LIST(0), NULL, LIST(1), NULL));
    show(H5Fopen("absent.h5", H5F_ACC_RDONLY, OK(H5Pcreate(H5P_FILE_ACCESS))));
    show(H5open());

    /* More numbers than there are registers for. */
    H5Epush2(H5E_DEFAULT, "file", "pushed", 1, H5E_ERR_CLS, H5E_ARGS, H5E_BADVALUE,
             "%s %d%% %g %g %g %g %g %g %g %g %g %Lg", "%s", 5, 1., 2., 3., 4., 5., 6., 7., 8., 9.5,
             10.5L);
    printer(H5E_DEFAULT, "by hand");

    hid_t again = show(H5Dopen2(file, "data", H5P_DEFAULT));
    show(H5Dread(again, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    show(H5Gopen2(file, "/", H5P_DEFAULT));
    show(H5Tcopy(H5T_NATIVE_INT));
    show(H5Fget_obj_count(file, H5F_OBJ_ALL));
    show(H5Dclose(-1));

    OK(H5close());
    show(H5Fopen("errors.h5", H5F_ACC_RDONLY, H5P_DEFAULT));
    OK(H5close());
}
