#include "tracer/layers/mpi_communicators.h"

#include "tracer/heap.h"

/* A child's number is its parent's times this, plus its place among the children. So the numbers of
 * copies made in a loop have a stride, and cost the trace nothing. */
enum { GENERATION = 1000003 };

/* A double holds this many bits, so that readers of JSON get the numbers right. */
#define ID_MASK ((UINT64_C(1) << 52) - 1)

struct objects communicators = NO_OBJECTS;
struct communicator unknown_communicator = {.id = NO_VALUE, .size = NO_VALUE, .rank = -1};

static bool has_world;
static uintptr_t latest_session;

static uint64_t mix(uint64_t hash, uint64_t number)
{
    hash = (hash + number + 1) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* 0 if there is none. The caller frees it. */
static uintptr_t world_group(void)
{
    uintptr_t group = 0;
    if (has_world)
        return ASK(Comm_group, mpi.abi.world, AT(group)) ? group : 0;
    if (latest_session &&
        ASK(Group_from_session_pset, latest_session, AT("mpi://WORLD"), AT(group)))
        return group;
    return 0;
}

/* The world ranks of the first `count` members of a group, in memory that the caller frees. */
static int *translate(uintptr_t communicator, bool remote, int count)
{
    uintptr_t group = 0, world = world_group();
    int *ranks = tracer_allocate(2 * sizeof(int) * (size_t)count);
    for (int i = 0; ranks && i < count; i++)
        ranks[count + i] = i;
    bool is_done = ranks && world &&
                   (remote ? ASK(Comm_remote_group, communicator, AT(group))
                           : ASK(Comm_group, communicator, AT(group))) &&
                   ASK(Group_translate_ranks, group, count, AT(ranks[count]), world, AT(*ranks));
    if (group)
        ASK(Group_free, AT(group));
    if (world)
        ASK(Group_free, AT(world));
    if (is_done)
        return ranks;
    tracer_free(ranks);
    return NULL;
}

static const int *world_ranks_of(struct communicator *communicator)
{
    if (!communicator->world_ranks && communicator->handle) {
        int *none = NULL;
        int *ranks =
            translate(communicator->handle, communicator->is_inter, communicator->peer_count);
        if (!atomic_compare_exchange_strong(&communicator->world_ranks, &none, ranks))
            tracer_free(ranks);
    }
    return communicator->world_ranks;
}

int64_t unusual_world_rank(struct communicator *communicator, int rank)
{
    if (rank == mpi.abi.any_source)
        return ANY_SOURCE;
    if (rank == mpi.abi.proc_null)
        return PROC_NULL;
    if (rank == mpi.abi.root && communicator->is_inter)
        return world_rank(communicator_of(mpi.abi.self), 0);
    const int *ranks =
        rank >= 0 && rank < communicator->peer_count ? world_ranks_of(communicator) : NULL;
    return ranks && ranks[rank] >= 0 ? ranks[rank] : NO_VALUE;
}

/* Of the first `limit` members of each group; the same from both sides. Null if one of them is of
 * another job. */
static int64_t hash_members(const struct communicator *communicator, int limit)
{
    uint64_t sum = 0;
    for (int remote = 0; remote <= communicator->is_inter; remote++) {
        int count = communicator->peer_count;
        if (communicator->is_inter && !remote)
            count = (int)communicator->size - count;
        count = count < limit ? count : limit;
        int *ranks = translate(communicator->handle, remote, count);
        uint64_t hash = 0;
        int known = 0;
        for (; ranks && known < count && ranks[known] >= 0; known++)
            hash = mix(hash, (uint64_t)ranks[known]);
        tracer_free(ranks);
        if (known < count)
            return NO_VALUE;
        sum += hash;
    }
    return (int64_t)(sum & ID_MASK);
}

static int64_t derive_id(int64_t parent, int64_t members, uint64_t place)
{
    if (parent == NO_VALUE || members == NO_VALUE)
        return NO_VALUE;
    return (int64_t)(((uint64_t)parent * GENERATION + (uint64_t)members + place) & ID_MASK);
}

int64_t next_file_id(struct communicator *communicator)
{
    return derive_id(communicator->id, 0, ++communicator->files);
}

static struct communicator *add(uintptr_t handle, const struct communicator *shape)
{
    struct communicator *added = tracer_allocate(sizeof *added);
    if (!added)
        return &unknown_communicator;
    *added = (struct communicator){
        .handle = handle,
        .id = NO_VALUE,
        .size = shape->size,
        .rank = shape->rank,
        .peer_count = shape->peer_count,
        .is_inter = shape->is_inter,
        .is_in_world_order = shape->is_in_world_order,
        .references = 1,
    };
    communicator_release(objects_put(&communicators, added));
    return added;
}

static struct communicator *identify(struct communicator *communicator, int64_t id)
{
    if (communicator != &unknown_communicator)
        communicator->id = id;
    return communicator;
}

struct communicator *communicator_connected(uintptr_t handle)
{
    int rank, size, is_inter, remote_size = 0;
    if (handle == mpi.abi.comm_null || !ASK(Comm_rank, handle, AT(rank)) ||
        !ASK(Comm_size, handle, AT(size)) || !ASK(Comm_test_inter, handle, AT(is_inter)) ||
        (is_inter && !ASK(Comm_remote_size, handle, AT(remote_size))))
        return &unknown_communicator;
    return add(handle, &(struct communicator){.size = size + remote_size,
                                              .rank = rank,
                                              .peer_count = is_inter ? remote_size : size,
                                              .is_inter = is_inter,
                                              .is_in_world_order = handle == mpi.abi.world});
}

/* This asks nothing, since a copy that is made without blocking cannot be used yet. */
struct communicator *communicator_copied(struct communicator *parent, uintptr_t handle)
{
    if (parent == &unknown_communicator)
        return parent;
    return identify(add(handle, parent), derive_id(parent->id, 0, ++parent->children));
}

/* The parts of one split have no member in common, so their first members tell them apart. */
struct communicator *communicator_split(struct communicator *parent, uintptr_t handle)
{
    uint64_t place = ++parent->children;
    struct communicator *child = communicator_connected(handle);
    if (child == &unknown_communicator)
        return child;
    return identify(child, derive_id(parent->id, hash_members(child, 1), place));
}

struct communicator *communicator_formed(uint64_t tag, uintptr_t handle)
{
    static struct handles times_formed = {.value_size = sizeof(uint64_t)};
    struct communicator *formed = communicator_connected(handle);
    int64_t members = formed == &unknown_communicator ? NO_VALUE : hash_members(formed, INT32_MAX);
    if (members == NO_VALUE)
        return formed;
    uint64_t key = mix((uint64_t)members, tag), times = 0;
    handles_get(&times_formed, key, &times);
    times++;
    handles_put(&times_formed, key, &times);
    return identify(formed, (int64_t)((key + times) & ID_MASK));
}

uint64_t tag_of_text(const char *text)
{
    uint64_t hash = 0;
    while (*text)
        hash = mix(hash, (uint8_t)*text++);
    return hash;
}

struct communicator *communicator_share(struct communicator *communicator)
{
    communicator->references++;
    return communicator;
}

void communicator_release(struct communicator *communicator)
{
    if (!communicator || communicator == &unknown_communicator || --communicator->references)
        return;
    tracer_free(communicator->world_ranks);
    tracer_free(communicator);
}

void communicator_forget(uintptr_t handle)
{
    /* Freeing these is an error, and leaves them as they were. */
    if (handle == mpi.abi.world || handle == mpi.abi.self)
        return;
    struct communicator *communicator = objects_take(&communicators, handle);
    if (communicator && communicator->references > 1) {
        if (!communicator->is_in_world_order)
            world_ranks_of(communicator);
        communicator->handle = 0;
    }
    communicator_release(communicator);
}

void world_started(void)
{
    has_world = true;
    struct communicator *world = identify(communicator_connected(mpi.abi.world), 0);
    communicator_formed(0, mpi.abi.self);
    if (world != &unknown_communicator)
        process_set_rank(world->rank, (int)world->size);
    mpi_state_version();
}

void world_ended(void)
{
    has_world = false;
}

void session_started(uintptr_t session)
{
    latest_session = session;
    uintptr_t world = world_group();
    int rank, size;
    if (world) {
        if (ASK(Group_rank, world, AT(rank)) && ASK(Group_size, world, AT(size)))
            process_set_rank(rank, size);
        ASK(Group_free, AT(world));
    }
    mpi_state_version();
}

void session_ended(uintptr_t session)
{
    if (session == latest_session)
        latest_session = 0;
}
