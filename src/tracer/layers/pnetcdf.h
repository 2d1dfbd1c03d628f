/* What PnetCDF adds to NetCDF: MPI datatypes, transfers of many pieces, and requests. */
#pragma once

#include "tracer/layers/netcdf.h"

/* pnetcdf_sizes.c */

/* Follows netcdf_measure, if the buffer is described by an MPI datatype. */
void pnetcdf_measure_buffer(struct netcdf_call *nc, int64_t bufcount, intptr_t buftype);
/* The place in the file is described by one, too. */
void pnetcdf_measure_by_type(struct netcdf_call *nc, intptr_t filetype, int64_t bufcount,
                             intptr_t buftype);

void pnetcdf_measure_pieces(struct netcdf_call *nc, int pieces, const int64_t *const *counts,
                            int64_t element_size);
/* One list of all the pieces' starts or counts, in a buffer of MAX_LIST numbers. */
struct argument pnetcdf_flatten(struct netcdf_call *nc, const int64_t *const *lists, int pieces,
                                int64_t *numbers);

/* The arguments of a transfer of several variables. Those that it lacks are NULL. */
struct pnetcdf_parts {
    int count;
    const int *varids;
    const int64_t *const *starts, *const *counts;
    int64_t element_size;
    const int64_t *bufcounts;
    const void *buftypes;
};

void pnetcdf_measure_parts(struct netcdf_call *nc, const struct pnetcdf_parts *parts);
void pnetcdf_record_parts(const struct netcdf_call *nc, const struct pnetcdf_parts *parts);

/* pnetcdf_requests.c */

/* Returns the request's number in the trace, or NO_VALUE if the call made none. */
int64_t pnetcdf_submitted(struct netcdf_call *nc, const int *id, bool writes);

/* The ids that a wait was given, which it overwrites. */
struct pnetcdf_wait {
    int count; /* or one of the constants for all requests */
    int *ids;
};

struct pnetcdf_wait pnetcdf_await(const struct netcdf_call *nc, int count, const int *ids);
/* Records an item for each request that the call has ended, and frees the wait. */
void pnetcdf_complete(struct netcdf_call *nc, struct pnetcdf_wait *wait, const int *ids,
                      const int *statuses, bool cancels);
/* Closing a file cancels what has not been waited for. */
void pnetcdf_drop_requests(struct netcdf_call *nc, struct netcdf_file *file);
