/* Shares work among the ranks of a launcher. Rank 0 runs the command. The others wait for its
 * orders, reduce their share of the trace, and send back their workers' states, which it merges
 * like those of its own threads. */
#pragma once

#include "model/wire.h"
#include "mpi/transport.h"

struct team_reducer {
    struct iotrail_reducer reducer;
    /* `create` reads only so many bytes at the start of its context, and they hold no pointer.
     * With none, its context on the other ranks is NULL. */
    size_t setup_bytes;
    carrier *carry; /* a worker's state; the receiver's comes from `create` */
    void (*destroy)(void *state);
};

struct team;

/* Any other kind of work. It is the first member of a struct that says more. */
struct team_task {
    void (*serve)(const struct team_task *task, const struct team *team, struct wire *order);
};

struct team {
    const struct transport *transport;
    int rank, size;
    struct iotrail_trace *trace;                /* NULL if this rank could not open it */
    const struct iotrail_filter *filter;        /* the command's; no other is shared */
    const struct team_reducer *const *reducers; /* up to a NULL; no other is shared */
    const struct team_task *const *tasks;       /* the same */
};

enum team_verdict {
    TEAM_AGREES,
    TEAM_TRACES_DIFFER,   /* so rank 0 reads alone */
    TEAM_COMMANDS_DIFFER, /* so there is no team */
};

/* Every rank calls it. `command` stands for what it was asked to do. */
enum team_verdict team_form(const struct team *proposed, uint64_t command);
/* For the other ranks, if the team agrees. Returns when rank 0 calls team_dismiss. */
void team_serve(void);
void team_dismiss(void);

/* Whether this rank takes orders. */
bool team_is_serving(void);

/* As iotrail_reduce, which it is if there is no team. */
void team_reduce(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                 const struct team_reducer *reducer, void *context);

/* Has each other rank serve a task, and returns the number of ranks; 1 if there is no team for the
 * order's trace and this filter. Pass that to team_conclude once their answers are in. */
int team_order(const struct iotrail_filter *filter, const struct team_task *task,
               const struct wire *order);
void team_conclude(int size);

void team_send(int rank, const struct wire *wire);
/* Replaces the message. */
void team_receive(int rank, struct wire *wire);
void team_send_bytes(int rank, const void *bytes, size_t length);
void team_receive_bytes(int rank, void *bytes, size_t length);
