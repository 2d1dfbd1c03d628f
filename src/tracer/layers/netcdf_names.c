#include "tracer/layers/netcdf.h"

#include "tracer/heap.h"
#include "tracer/layers/mpi_files.h"
#include "tracer/layers/paths.h"
#include "tracer/layers/pnetcdf.h"

/* The low bits of an ncid of NetCDF-4 pick a group of the file. */
enum { GROUP_BITS = 0xffff };

struct netcdf_api netcdf_api = {
    .family = {.probe = "nc_inq_libvers", .state_size = sizeof(struct netcdf_catalog)},
    .layer = IOTRAIL_LAYER_NETCDF,
    .inq_libvers = FN_nc_inq_libvers,
    .inq_var = FN_nc_inq_var,
    .inq_dimlen = FN_nc_inq_dimlen,
    .inq_att = FN_nc_inq_att,
};

struct netcdf_api pnetcdf_api = {
    .family = {.probe = "ncmpi_inq_libvers", .state_size = sizeof(struct netcdf_catalog)},
    .layer = IOTRAIL_LAYER_PNETCDF,
    .inq_libvers = FN_ncmpi_inq_libvers,
    .inq_var = FN_ncmpi_inq_var,
    .inq_dimlen = FN_ncmpi_inq_dimlen,
    .inq_att = FN_ncmpi_inq_att,
};

_Thread_local uintptr_t netcdf_frames[2];

void netcdf_enter(struct netcdf_call *nc, struct call *call, struct netcdf_api *api)
{
    *nc = (struct netcdf_call){
        .call = call,
        .api = api,
        .library = library_of(&api->family, call->caller),
        .varid = NETCDF_GLOBAL,
        .type = NO_VALUE,
        .rank = NO_VALUE,
        .element_size = NO_VALUE,
        .bytes = NO_VALUE,
    };
    netcdf_frames[api->layer == IOTRAIL_LAYER_PNETCDF] = call->stack;
}

static struct netcdf_object *find(const struct netcdf_call *nc, int ncid, int varid)
{
    struct netcdf_object *object = NULL;
    handles_get(&netcdf_catalog(nc)->objects, netcdf_key(ncid, varid), &object);
    return object;
}

/* Takes over `name`. */
static struct netcdf_object *add(const struct netcdf_call *nc, struct netcdf_file *file, int varid,
                                 struct name *name)
{
    struct netcdf_object *object = tracer_allocate(sizeof *object);
    uint64_t key = netcdf_key(nc->ncid, varid);
    if (!object || !handles_put(&netcdf_catalog(nc)->objects, key, &object)) {
        tracer_free(object);
        name_release(name);
        return NULL;
    }
    *object = (struct netcdf_object){.file = file, .next = file->objects, .key = key, .name = name};
    file->objects = object;
    return object;
}

static void remove_newest(const struct netcdf_call *nc, struct netcdf_file *file)
{
    struct netcdf_object *object = file->objects;
    file->objects = object->next;
    handles_take(&netcdf_catalog(nc)->objects, object->key, NULL);
    name_release(object->name);
    tracer_free(object);
}

static void forget_file(struct netcdf_call *nc, struct netcdf_file *file)
{
    pnetcdf_drop_requests(nc, file);
    while (file->objects)
        remove_newest(nc, file);
    name_release(file->name);
    tracer_free(file);
}

struct argument netcdf_use_path(struct netcdf_call *nc, const char *path)
{
    if (nc->api == &pnetcdf_api)
        return use_path(nc->call, AT_FDCWD, path + driver_prefix_length(text_argument(path)));
    const char *scheme_end = path ? strstr(path, "://") : NULL;
    if (!scheme_end)
        return use_path(nc->call, AT_FDCWD, path);
    /* Another URL names no file, and may hold a password. */
    if (strncmp(path, "file:///", strlen("file:///")) != 0)
        return NO_ARGUMENT;
    path = scheme_end + strlen("://");
    struct argument argument = use_path(nc->call, AT_FDCWD, path);
    size_t length = strcspn(path, "#");
    if (length < argument.length)
        argument.length = (uint32_t)length;
    return argument;
}

void netcdf_opened(struct netcdf_call *nc, int ncid, struct argument path, bool is_parallel)
{
    struct netcdf_catalog *catalog = netcdf_catalog(nc);
    catalog->objects.value_size = catalog->requests.value_size = sizeof(void *);
    if (!atomic_exchange(&catalog->is_stated, true))
        netcdf_state_version(nc);

    const struct netcdf_object *stale = find(nc, ncid, NETCDF_GLOBAL);
    if (stale)
        forget_file(nc, stale->file);
    struct netcdf_file *file = tracer_allocate(sizeof *file);
    if (!file)
        return;
    file->name = name_of_path(nc->call, path);
    file->is_parallel = is_parallel;
    nc->ncid = ncid;
    if (!add(nc, file, NETCDF_GLOBAL, &no_name))
        forget_file(nc, file);
}

void netcdf_closed(struct netcdf_call *nc, int status)
{
    /* NetCDF keeps a file that it could not close, and PnetCDF does not. */
    if (nc->group && (!status || nc->api == &pnetcdf_api))
        forget_file(nc, nc->group->file);
}

void netcdf_use_group(struct netcdf_call *nc, int ncid)
{
    nc->ncid = ncid;
    nc->group = find(nc, ncid, NETCDF_GLOBAL);
    if (unlikely(!nc->group)) {
        const struct netcdf_object *root =
            nc->api == &netcdf_api ? find(nc, ncid & ~GROUP_BITS, NETCDF_GLOBAL) : NULL;
        if (!root)
            return;
        call_set_file(nc->call, root->file->name);
        struct name *name = netcdf_ask_group_name(nc);
        if (name == &no_name || !(nc->group = add(nc, root->file, NETCDF_GLOBAL, name)))
            return;
    }
    call_set_file(nc->call, nc->group->file->name);
    nc->call->object = nc->group->name;
}

void netcdf_start_at_root(struct netcdf_call *nc)
{
    static _Atomic(struct name *) root;
    if (!root)
        root = name_new(NAME_OF_OBJECT, "/", 1);
    if (nc->call->object == &no_name)
        nc->call->object = root;
}

static struct netcdf_object *add_variable(const struct netcdf_call *nc, int varid, const char *name)
{
    return add(nc, nc->group->file, varid,
               name_join(NAME_OF_OBJECT, nc->group->name, name, strlen(name)));
}

void netcdf_name_variable(struct netcdf_call *nc, int varid, const char *name)
{
    if (nc->group && nc->call->is_recorded && !find(nc, nc->ncid, varid))
        add_variable(nc, varid, name);
}

void netcdf_use_known_variable(struct netcdf_call *nc, int varid)
{
    nc->varid = varid;
    nc->variable = NULL;
    if (varid == NETCDF_GLOBAL || !nc->group || !nc->call->is_recorded)
        return;
    nc->variable = find(nc, nc->ncid, varid);
    nc->call->object = nc->variable ? nc->variable->name : &no_name;
}

void netcdf_use_variable(struct netcdf_call *nc, int varid)
{
    netcdf_use_known_variable(nc, varid);
    if (likely(nc->variable) || varid == NETCDF_GLOBAL || !nc->group || !nc->call->is_recorded)
        return;
    char name[NETCDF_MAX_NAME + 1];
    if (netcdf_ask_variable(nc, name, NULL, NULL, NULL) &&
        (nc->variable = add_variable(nc, varid, name)))
        nc->call->object = nc->variable->name;
}

void netcdf_describe_variable(struct netcdf_call *nc)
{
    struct netcdf_object *variable = nc->variable;
    if (unlikely(!variable))
        return;
    if (unlikely(!variable->is_described)) {
        if (!netcdf_ask_variable(nc, NULL, &variable->type, &variable->rank, NULL))
            return;
        variable->element_size = netcdf_ask_type_size(nc, variable->type);
        variable->is_described = true;
    }
    nc->type = variable->type;
    nc->rank = variable->rank;
}

void netcdf_forget_names(struct netcdf_call *nc)
{
    struct netcdf_file *file = nc->group ? nc->group->file : NULL;
    while (file && file->objects->next)
        remove_newest(nc, file);
}
