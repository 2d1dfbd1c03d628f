/* Reaches datasets in every way. Each is known by its length. */
#include "common.h"

#include <sys/stat.h>
#include <unistd.h>

static herr_t read_member(hid_t group, const char *name, const H5L_info_t *info, void *data)
{
    (void)info, (void)data;
    read_once(OK(H5Dopen2(group, name, H5P_DEFAULT)));
    return 0;
}

static void make(hid_t location, const char *name, hsize_t count)
{
    OK(H5Dclose(create_ints(location, name, count)));
}

int main(void)
{
    hid_t other = create_file("other.h5");
    make(other, "far", 1);
    OK(H5Fclose(other));
    hid_t file = create_file("main.h5");
    OK(H5Lcreate_external("other.h5", "/far", file, "link", H5P_DEFAULT, H5P_DEFAULT));
    read_once(OK(H5Dopen2(file, "link", H5P_DEFAULT)));

    OK(H5Lcreate_external("other.h5", "/", file, "outside", H5P_DEFAULT, H5P_DEFAULT));
    read_once(create_ints(file, "outside/made", 7));
    hid_t scalar = OK(H5Screate(H5S_SCALAR));
    hid_t note = OK(H5Acreate_by_name(file, "link", "note", H5T_NATIVE_INT, scalar, 0, 0, 0));
    OK(H5Awrite(note, H5T_NATIVE_INT, &(int){0}));
    OK(H5Aclose(note));

    CHECK(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    hid_t group = OK(H5Gcreate2(file, "group", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    make(group, "member", 2);
    hid_t namesake = create_file("main.h5");
    OK(H5Literate_by_name(file, "group", H5_INDEX_NAME, H5_ITER_INC, NULL, read_member, NULL, 0));
    OK(H5Fclose(namesake));
    make(group, "/group//./zebra", 3);
    read_once(OK(H5Oopen_by_idx(file, "group", H5_INDEX_NAME, H5_ITER_INC, 1, H5P_DEFAULT)));

    hid_t space = OK(H5Screate_simple(1, LIST(4), NULL));
    hid_t late = OK(H5Dcreate_anon(file, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT));
    hid_t never = OK(H5Dcreate_anon(file, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT));
    int values[4] = {0};
    OK(H5Dwrite(late, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    OK(H5Dwrite(never, H5T_NATIVE_SHORT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    OK(H5Dclose(never));
    /* Each has a list that no other had, so that the link comes some chunks later. */
    for (hsize_t i = 1, size = 1; i < 30000; i++, size = size * 48271 % INT32_MAX)
        OK(H5Sclose(OK(H5Screate_simple(1, &size, NULL))));
    OK(H5Olink(late, group, "late", H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Iinc_ref(late));
    OK(H5Dclose(late));
    read_once(late);

    hobj_ref_t reference;
    make(file, "referred", 5);
    OK(H5Rcreate(&reference, file, "referred", H5R_OBJECT, -1));
    read_once(OK(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference)));

    hid_t attribute = OK(H5Acreate_by_name(file, "group", "m/s", H5T_NATIVE_INT, space, 0, 0, 0));
    OK(H5Awrite(attribute, H5T_NATIVE_INT, values));
    OK(H5Aclose(attribute));
    attribute = OK(H5Aopen_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, 0, 0, 0));
    OK(H5Aread(attribute, H5T_NATIVE_SHORT, values));
    OK(H5Aclose(attribute));

    OK(H5Fclose(OK(H5Iget_file_id(group))));
    CHECK(H5Idec_ref(file) == 0);
    OK(H5Fclose(OK(H5Iget_file_id(group))));
    OK(H5Gclose(group));

    /* The same ids come again, for other things. */
    OK(H5close());
    read_once(create_ints(create_file("again.h5"), "new", 6));
}
