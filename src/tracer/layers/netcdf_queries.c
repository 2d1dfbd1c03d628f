#include "tracer/layers/netcdf.h"

#include "tracer/heap.h"

#include <errno.h>

/* Calls the library's own function, which every version has. The calls of HDF5 and MPI that it
 * makes are not the program's. */
#define ASK(nc, function, type, ...) \
    ({ \
        __typeof__(type) *real = library_function_in(&(nc)->api->family, (nc)->library, function); \
        int saved_errno = errno; \
        bool was_querying = current.is_querying; \
        current.is_querying = true; \
        bool answered = real && real(__VA_ARGS__) == 0; \
        current.is_querying = was_querying; \
        errno = saved_errno; \
        answered; \
    })

void netcdf_state_version(const struct netcdf_call *nc)
{
    const char *(*ask)(void) =
        library_function_in(&nc->api->family, nc->library, nc->api->inq_libvers);
    /* The date of the build follows the number. */
    const char *text = ask();
    char version[32] = "";
    size_t length = strcspn(text, " ");
    memcpy(version, text, length < sizeof version ? length : sizeof version - 1);
    process_state(iotrail_layer_name(nc->api->layer), version);
}

bool netcdf_ask_variable(const struct netcdf_call *nc, char *name, int *type, int *rank,
                         int *dimension_ids)
{
    return ASK(nc, nc->api->inq_var, int(int, int, char *, int *, int *, int *, int *), nc->ncid,
               nc->varid, name, type, rank, dimension_ids, NULL);
}

bool netcdf_ask_attribute(const struct netcdf_call *nc, const char *name, int *type,
                          int64_t *length)
{
    return ASK(nc, nc->api->inq_att, int(int, int, const char *, int *, int64_t *), nc->ncid,
               nc->varid, name, type, length);
}

static bool ask_full_name(const struct netcdf_call *nc, size_t *length, char *text)
{
    return ASK(nc, FN_nc_inq_grpname_full, int(int, size_t *, char *), nc->ncid, length, text);
}

struct name *netcdf_ask_group_name(const struct netcdf_call *nc)
{
    size_t length;
    char *text = ask_full_name(nc, &length, NULL) ? tracer_allocate(length + 1) : NULL;
    bool is_known = text && ask_full_name(nc, NULL, text);
    struct name *name = is_known ? name_new(NAME_OF_OBJECT, text, length) : &no_name;
    tracer_free(text);
    return name;
}

int64_t netcdf_ask_type_size(const struct netcdf_call *nc, int type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8, sizeof(char *)};
    if (type > 0 && (size_t)type < COUNT_OF(sizes))
        return sizes[type];
    int64_t size;
    bool is_known =
        nc->api == &netcdf_api && nc->group &&
        ASK(nc, FN_nc_inq_type, int(int, int, char *, int64_t *), nc->ncid, type, NULL, &size);
    return is_known ? size : NO_VALUE;
}

int64_t netcdf_ask_length(const struct netcdf_call *nc, int dimension)
{
    /* NetCDF-4 asks all ranks for this, and they may not all be here. */
    if (nc->api == &netcdf_api && nc->group->file->is_parallel &&
        netcdf_is_unlimited(nc, dimension))
        return NO_VALUE;
    int64_t length;
    return ASK(nc, nc->api->inq_dimlen, int(int, int, int64_t *), nc->ncid, dimension, &length)
               ? length
               : NO_VALUE;
}

static bool ask_number(const struct netcdf_call *nc, enum function function, int ncid, int *number)
{
    return ASK(nc, function, int(int, int *), ncid, number);
}

static bool ask_unlimited(const struct netcdf_call *nc, int group, int *count, int *ids)
{
    return ASK(nc, FN_nc_inq_unlimdims, int(int, int *, int *), group, count, ids);
}

bool netcdf_is_unlimited(const struct netcdf_call *nc, int dimension)
{
    int count, ids[MAX_LIST];
    if (nc->api == &pnetcdf_api)
        return ask_number(nc, FN_ncmpi_inq_unlimdim, nc->ncid, ids) && ids[0] == dimension;

    /* A dimension belongs to the variable's group, or to one around that. */
    int group = nc->ncid;
    do {
        if (!ask_unlimited(nc, group, &count, NULL) || count > MAX_LIST ||
            !ask_unlimited(nc, group, &count, ids))
            return true;
        while (count--)
            if (ids[count] == dimension)
                return true;
    } while (ask_number(nc, FN_nc_inq_grp_parent, group, &group));
    return false;
}
