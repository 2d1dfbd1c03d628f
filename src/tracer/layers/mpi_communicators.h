/* Communicators. Ranks agree on a number for each without a message, because all members of a
 * parent make its children in the same order. */
#pragma once

#include "tracer/layers/mpi_objects.h"
#include "tracer/layers/mpi_values.h"

struct communicator {
    uintptr_t handle;
    int64_t id, size;     /* of both groups together */
    int rank, peer_count; /* peers are the remote group, if there is one */
    bool is_inter, is_in_world_order;
    _Atomic uint64_t children, files;
    _Atomic(int *) world_ranks; /* of the peers, once one is needed */
    _Atomic unsigned references;
};

extern struct objects communicators;
extern struct communicator unknown_communicator;

ALWAYS_INLINE struct communicator *communicator_of(uintptr_t argument)
{
    struct communicator *communicator = objects_get(&communicators, mpi_handle(argument));
    return likely(communicator) ? communicator : &unknown_communicator;
}

/* The process has joined its job, or is leaving it. */
void world_started(void);
void world_ended(void);
void session_started(uintptr_t session);
void session_ended(uintptr_t session);

/* Each returns the new communicator, or the unknown one for MPI_COMM_NULL. */
struct communicator *communicator_copied(struct communicator *parent, uintptr_t handle);
struct communicator *communicator_split(struct communicator *parent, uintptr_t handle);
/* Made by its members alone, who all gave `tag`. */
struct communicator *communicator_formed(uint64_t tag, uintptr_t handle);
/* Reaches into another job, so it has no number. */
struct communicator *communicator_connected(uintptr_t handle);

uint64_t tag_of_text(const char *text);
int64_t next_file_id(struct communicator *communicator);

/* A request keeps its communicator, which the program may free in the meantime. */
struct communicator *communicator_share(struct communicator *communicator);
void communicator_release(struct communicator *communicator);
void communicator_forget(uintptr_t handle);

int64_t unusual_world_rank(struct communicator *communicator, int rank);

ALWAYS_INLINE int64_t world_rank(struct communicator *communicator, int rank)
{
    return communicator->is_in_world_order && rank >= 0 ? rank
                                                        : unusual_world_rank(communicator, rank);
}

/* Data in an intercommunicator's collective flows only between its groups, which no trait says. */
ALWAYS_INLINE int64_t collective_id(const struct communicator *communicator)
{
    return communicator->is_inter ? NO_VALUE : communicator->id;
}
