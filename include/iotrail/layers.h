/* The layers that a call can belong to, and the kinds of thing that it can do. */
#ifndef IOTRAIL_LAYERS_H
#define IOTRAIL_LAYERS_H

#ifdef __cplusplus
extern "C" {
#endif

enum iotrail_layer {
    IOTRAIL_LAYER_POSIX,
    IOTRAIL_LAYER_STDIO,
    IOTRAIL_LAYER_MPIIO,
    IOTRAIL_LAYER_MPI,
    IOTRAIL_LAYER_HDF5,
    IOTRAIL_LAYER_NETCDF,
    IOTRAIL_LAYER_PNETCDF,
    IOTRAIL_LAYER_USER,
    IOTRAIL_LAYER_SYSCALL,
    IOTRAIL_LAYER_CTF,
    IOTRAIL_LAYER_OTHER,
    IOTRAIL_LAYER_COUNT
};

/* The ops that mean the same in every layer. A function with any other has IOTRAIL_OP_OTHER, and
 * its own `op_name`. */
enum iotrail_op {
    IOTRAIL_OP_OPEN, /* of a file, directory or other descriptor */
    IOTRAIL_OP_CLOSE,
    IOTRAIL_OP_READ,
    IOTRAIL_OP_WRITE,
    IOTRAIL_OP_SEEK,
    IOTRAIL_OP_SYNC,
    IOTRAIL_OP_STAT,
    IOTRAIL_OP_RENAME,
    IOTRAIL_OP_UNLINK,
    IOTRAIL_OP_LOCK,
    IOTRAIL_OP_TRUNCATE,
    IOTRAIL_OP_DUP,
    IOTRAIL_OP_MAP,
    IOTRAIL_OP_FORK,
    IOTRAIL_OP_EXEC,
    IOTRAIL_OP_WAIT, /* for a child, a request or an asynchronous transfer */
    IOTRAIL_OP_OTHER,
    IOTRAIL_OP_COUNT
};

const char *iotrail_layer_name(enum iotrail_layer layer);
const char *iotrail_op_name(enum iotrail_op op);

#ifdef __cplusplus
}
#endif

#endif
