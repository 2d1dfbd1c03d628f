#include "model/team.h"

#include "reader/share.h"
#include "reader/trace.h"

/* Zeroed unless the ranks agree. */
static struct team team;

void team_send_bytes(int rank, const void *bytes, size_t length)
{
    team.transport->send(rank, bytes, length);
}

void team_receive_bytes(int rank, void *bytes, size_t length)
{
    team.transport->receive(rank, bytes, length);
}

void team_send(int rank, const struct wire *wire)
{
    team_send_bytes(rank, &wire->message->len, sizeof wire->message->len);
    team_send_bytes(rank, wire->message->str, wire->message->len);
}

void team_receive(int rank, struct wire *wire)
{
    gsize length;
    team_receive_bytes(rank, &length, sizeof length);
    team_receive_bytes(rank, g_string_set_size(wire->message, length)->str, length);
    wire->is_receiving = true;
    wire->received = 0;
}

/* 0 for a trace that is still changing. */
static uint64_t fingerprint(struct iotrail_trace *trace)
{
    if (!trace)
        return 0;
    const struct iotrail_overview *overview = iotrail_overview(trace);
    uint64_t key = key_with(overview->bytes_on_disk, (uint64_t)overview->start_unix_ns);
    for (size_t i = 0; i < overview->process_count; i++) {
        const struct iotrail_process *process = overview->processes[i];
        if (process->ending == IOTRAIL_ENDING_RUNNING)
            return 0;
        key = key_with(key_with(key, process->calls), (uint64_t)process->end_ns);
    }
    return key;
}

enum team_verdict team_form(const struct team *proposed, uint64_t command)
{
    const struct transport *transport = proposed->transport;
    struct {
        uint64_t command, trace;
    } own = {command, fingerprint(proposed->trace)}, other;
    enum team_verdict verdict = TEAM_AGREES;
    if (proposed->rank) {
        transport->send(0, &own, sizeof own);
        transport->receive(0, &verdict, sizeof verdict);
    } else {
        for (int rank = 1; rank < proposed->size; rank++) {
            transport->receive(rank, &other, sizeof other);
            if (other.command != own.command)
                verdict = TEAM_COMMANDS_DIFFER;
            else if (verdict == TEAM_AGREES && (!own.trace || other.trace != own.trace))
                verdict = TEAM_TRACES_DIFFER;
        }
        for (int rank = 1; rank < proposed->size; rank++)
            transport->send(rank, &verdict, sizeof verdict);
    }
    if (verdict == TEAM_AGREES)
        team = *proposed;
    return verdict;
}

/* An order is a heading and a message. Whatever else a rank answers, its last message has the
 * problems that it met. */

struct heading {
    enum { NO_MORE_ORDERS, REDUCTION, TASK } kind;
    int place; /* in that list */
};

static void give_order(struct heading heading, const struct wire *order)
{
    for (int rank = 1; rank < team.size; rank++) {
        team_send_bytes(rank, &heading, sizeof heading);
        if (order)
            team_send(rank, order);
    }
}

static int order_from(const void *const *list, struct heading heading, const void *chosen,
                      const struct iotrail_filter *filter, const struct wire *order)
{
    if (order->trace != team.trace || filter != team.filter)
        return 1;
    while (list[heading.place] && list[heading.place] != chosen)
        heading.place++;
    if (!list[heading.place])
        return 1;
    give_order(heading, order);
    return team.size;
}

int team_order(const struct iotrail_filter *filter, const struct team_task *task,
               const struct wire *order)
{
    return order_from((const void *const *)team.tasks, (struct heading){TASK, 0}, task, filter,
                      order);
}

static void send_problems(void)
{
    struct wire wire = wire_new(team.trace);
    bool lacked_room = team.trace->lacked_room;
    WIRE(&wire, lacked_room);
    char *problem;
    for (size_t i = 0; (problem = (char *)iotrail_problem(team.trace, i)); i++)
        wire_text(&wire, &problem);
    team_send(0, &wire);
    g_string_free(wire.message, true);
}

void team_conclude(int size)
{
    struct wire wire = wire_new(team.trace);
    for (int rank = 1; rank < size; rank++) {
        bool lacked_room = false;
        team_receive(rank, &wire);
        WIRE(&wire, lacked_room);
        team.trace->lacked_room |= lacked_room;
        while (wire_has_more(&wire)) {
            g_autofree char *problem = NULL;
            wire_text(&wire, &problem);
            trace_report(team.trace, "%s", problem);
        }
    }
    g_string_free(wire.message, true);
}

/* A reduction's order is its setup. The answer is a message for each worker, and an empty one. */

static const struct team_reducer *ordered;

static void send_state(void *setup, void *state)
{
    (void)setup;
    struct wire wire = wire_new(team.trace);
    ordered->carry(&wire, state);
    ordered->destroy(state);
    team_send(0, &wire);
    g_string_free(wire.message, true);
}

static void serve_reduction(const struct team_reducer *chosen, struct wire *order)
{
    ordered = chosen;
    struct iotrail_reducer reducer = ordered->reducer;
    reducer.merge = send_state;
    reduce_share(team.trace, team.filter, &reducer,
                 ordered->setup_bytes ? order->message->str : NULL,
                 (struct share){team.rank, team.size});
    g_string_truncate(order->message, 0);
    team_send(0, order);
}

void team_reduce(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                 const struct team_reducer *reducer, void *context)
{
    struct wire wire = wire_new(trace);
    wire_bytes(&wire, context, reducer->setup_bytes);
    int size = order_from((const void *const *)team.reducers, (struct heading){REDUCTION, 0},
                          reducer, filter, &wire);
    reduce_share(trace, filter, &reducer->reducer, context, (struct share){0, size});
    for (int rank = 1; rank < size; rank++) {
        for (team_receive(rank, &wire); wire_has_more(&wire); team_receive(rank, &wire)) {
            void *state = reducer->reducer.create(context);
            reducer->carry(&wire, state);
            reducer->reducer.merge(context, state);
        }
    }
    g_string_free(wire.message, true);
    team_conclude(size);
}

void team_serve(void)
{
    struct heading heading;
    while (team_receive_bytes(0, &heading, sizeof heading), heading.kind != NO_MORE_ORDERS) {
        struct wire order = wire_new(team.trace);
        team_receive(0, &order);
        if (heading.kind == REDUCTION)
            serve_reduction(team.reducers[heading.place], &order);
        else
            team.tasks[heading.place]->serve(team.tasks[heading.place], &team, &order);
        g_string_free(order.message, true);
        send_problems();
    }
}

bool team_is_serving(void)
{
    return team.rank;
}

void team_dismiss(void)
{
    if (!team.rank)
        give_order((struct heading){NO_MORE_ORDERS, 0}, NULL);
    team = (struct team){0};
}
