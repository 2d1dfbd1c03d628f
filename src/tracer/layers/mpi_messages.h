/* What a rank sends or receives in one call. */
#pragma once

#include "tracer/layers/mpi_requests.h"
#include "tracer/layers/mpi_types.h"

struct amount {
    int64_t count;
    uintptr_t type;
};

ALWAYS_INLINE struct amount amount_of(int64_t count, uintptr_t type)
{
    return (struct amount){count, type};
}

/* The arguments that a collective ignores may hold anything, so these pick the ones that count. */

ALWAYS_INLINE bool is_in_place(const void *buffer)
{
    return (intptr_t)buffer == mpi.abi.in_place;
}

ALWAYS_INLINE bool is_root(const struct communicator *communicator, int root)
{
    return root == (communicator->is_inter ? mpi.abi.root : communicator->rank);
}

/* `own` at the root, `other` elsewhere, and nothing for a rank that takes no part. */
ALWAYS_INLINE struct amount by_root(const struct communicator *communicator, int root,
                                    struct amount own, struct amount other)
{
    if (root == mpi.abi.proc_null)
        return amount_of(0, 0);
    if (communicator == &unknown_communicator)
        return amount_of(NO_VALUE, 0);
    return is_root(communicator, root) ? own : other;
}

/* Of an array with a count for each peer. Null if `is_used` is not set. */
int64_t total_count(const struct communicator *communicator, struct integers counts, bool is_used);
int64_t own_count(const struct communicator *communicator, struct integers counts);

struct spread {
    int64_t total, least; /* in bytes, over the peers */
};

/* There is one type for all peers, or else `types` has one for each. */
struct spread spread_of(const struct communicator *communicator, struct integers counts,
                        uintptr_t type, const void *types);

/* What a receive asks for, or what a probe has matched. */
struct message {
    int64_t comm, source, tag;
};

ALWAYS_INLINE struct message message_from(struct communicator *communicator, int source, int tag)
{
    return (struct message){communicator->id, world_rank(communicator, source), mpi_tag(tag)};
}

ALWAYS_INLINE struct message message_in(struct communicator *communicator, const void *status)
{
    return message_from(communicator, status_field(status, STATUS_SOURCE),
                        status_field(status, STATUS_TAG));
}

void message_matched(uintptr_t handle, struct message message);
struct message message_take(uintptr_t handle);

ALWAYS_INLINE struct pending receiving(struct communicator *communicator, struct message asked)
{
    return (struct pending){
        .communicator = asked.source == ANY_SOURCE ? communicator : NULL,
        .receives = true,
        .comm = asked.comm,
        .peer = asked.source,
        .tag = asked.tag,
    };
}
