#pragma once

#include "check.h"

#include <hdf5.h>
#include <string.h>

#define OK(call) succeeded((call), __LINE__, #call)
#define LIST(...) ((hsize_t[]){__VA_ARGS__})

static inline hid_t succeeded(hid_t result, int line, const char *call)
{
    check_that(result >= 0, line, call);
    return result;
}

static inline hid_t create_file(const char *name)
{
    return OK(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

static inline hid_t create_ints(hid_t location, const char *name, hsize_t count)
{
    hid_t space = OK(H5Screate_simple(1, &count, NULL));
    hid_t dataset = OK(
        H5Dcreate2(location, name, H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    OK(H5Sclose(space));
    return dataset;
}

static inline void write_zeros(hid_t dataset)
{
    static const int zeros[1000];
    OK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, zeros));
}

/* Reads all of a dataset, and closes it. */
static inline void read_once(hid_t dataset)
{
    int values[1000];
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    OK(H5Oclose(dataset));
}
