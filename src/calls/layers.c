#include "calls/layers.h"

#include <string.h>

static const char layer_names[IOTRAIL_LAYER_COUNT][8] = {
    "posix",   "stdio", "mpiio",   "mpi", "hdf5",  "netcdf",
    "pnetcdf", "user",  "syscall", "ctf", "other",
};

static const char op_names[IOTRAIL_OP_COUNT][12] = {
    "open", "close",    "read", "write", "seek", "sync", "stat", "rename", "unlink",
    "lock", "truncate", "dup",  "map",   "fork", "exec", "wait", "other",
};

const char *iotrail_layer_name(enum iotrail_layer layer)
{
    return layer_names[layer];
}

const char *iotrail_op_name(enum iotrail_op op)
{
    return op_names[op];
}

enum iotrail_layer layer_named(const char *name, size_t length)
{
    enum iotrail_layer layer = 0;
    while (layer < IOTRAIL_LAYER_OTHER &&
           (strlen(layer_names[layer]) != length || memcmp(layer_names[layer], name, length) != 0))
        layer++;
    return layer;
}

enum iotrail_op op_named(const char *name)
{
    enum iotrail_op op = 0;
    while (op < IOTRAIL_OP_OTHER && strcmp(op_names[op], name) != 0)
        op++;
    return op;
}
