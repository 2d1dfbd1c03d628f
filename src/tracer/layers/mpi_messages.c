#include "tracer/layers/mpi_messages.h"

static struct handles matched = {.value_size = sizeof(struct message)};

int64_t total_count(const struct communicator *communicator, struct integers counts, bool is_used)
{
    if (!is_used || !counts.items || !communicator->peer_count)
        return NO_VALUE;
    uint64_t total = 0;
    for (int i = 0; i < communicator->peer_count; i++)
        total += (uint64_t)integer_at(counts, i);
    return (int64_t)total;
}

int64_t own_count(const struct communicator *communicator, struct integers counts)
{
    return counts.items && communicator->rank >= 0 ? integer_at(counts, communicator->rank)
                                                   : NO_VALUE;
}

struct spread spread_of(const struct communicator *communicator, struct integers counts,
                        uintptr_t type, const void *types)
{
    const struct spread unknown = {NO_VALUE, NO_VALUE};
    struct spread spread = {0, INT64_MAX};
    if (!counts.items || !communicator->peer_count)
        return unknown;
    for (int i = 0; i < communicator->peer_count; i++) {
        int64_t count = integer_at(counts, i);
        int64_t bytes =
            count ? datatype_bytes(datatype_of(types ? mpi_handle_at(types, i) : type), count) : 0;
        if (bytes == NO_VALUE || __builtin_add_overflow(spread.total, bytes, &spread.total))
            return unknown;
        /* What a rank sends to itself orders nothing. */
        if (bytes < spread.least && (i != communicator->rank || communicator->size == 1))
            spread.least = bytes;
    }
    spread.least = spread.least < spread.total ? spread.least : spread.total;
    return spread;
}

void message_matched(uintptr_t handle, struct message message)
{
    handles_put(&matched, handle, &message);
}

struct message message_take(uintptr_t handle)
{
    struct message message = {NO_VALUE, NO_VALUE, NO_VALUE};
    handles_take(&matched, handle, &message);
    return message;
}
