#include "model/team.h"

#include "reader/share.h"
#include "reader/trace.h"

enum { NO_MORE_ORDERS = -1 };

/* Zeroed unless the ranks agree. */
static struct team team;

static struct wire new_message(void)
{
    return (struct wire){.trace = team.trace, .message = g_string_new(NULL)};
}

static void send_message(int rank, const struct wire *wire)
{
    team.transport->send(rank, &wire->message->len, sizeof wire->message->len);
    team.transport->send(rank, wire->message->str, wire->message->len);
}

static struct wire receive_message(int rank)
{
    struct wire wire = new_message();
    gsize length;
    team.transport->receive(rank, &length, sizeof length);
    team.transport->receive(rank, g_string_set_size(wire.message, length)->str, length);
    wire.is_receiving = true;
    return wire;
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

/* An order is a reducer's place in the list, and its setup. The answer is a message for each
 * worker, an empty one, and one with the problems that were met. */

static void give_order(int place, void *setup, size_t setup_bytes)
{
    struct wire order = new_message();
    WIRE(&order, place);
    wire_bytes(&order, setup, setup_bytes);
    for (int rank = 1; rank < team.size; rank++)
        send_message(rank, &order);
    g_string_free(order.message, true);
}

static const struct team_reducer *ordered;

static void send_state(void *setup, void *state)
{
    (void)setup;
    struct wire wire = new_message();
    ordered->carry(&wire, state);
    ordered->destroy(state);
    send_message(0, &wire);
    g_string_free(wire.message, true);
}

static void obey(struct wire *order)
{
    g_autofree void *setup = g_malloc(ordered->setup_bytes);
    wire_bytes(order, setup, ordered->setup_bytes);
    struct iotrail_reducer reducer = ordered->reducer;
    reducer.merge = send_state;
    reduce_share(team.trace, team.filter, &reducer, setup, (struct share){team.rank, team.size});

    struct wire wire = new_message();
    send_message(0, &wire);
    char *problem;
    for (size_t i = 0; (problem = (char *)iotrail_problem(team.trace, i)); i++)
        wire_text(&wire, &problem);
    send_message(0, &wire);
    g_string_free(wire.message, true);
}

void team_serve(void)
{
    for (int place = 0; place != NO_MORE_ORDERS;) {
        struct wire order = receive_message(0);
        WIRE(&order, place);
        if (place != NO_MORE_ORDERS) {
            ordered = team.reducers[place];
            obey(&order);
        }
        g_string_free(order.message, true);
    }
}

bool team_is_serving(void)
{
    return team.rank;
}

void team_dismiss(void)
{
    if (team.size && !team.rank)
        give_order(NO_MORE_ORDERS, NULL, 0);
    team = (struct team){0};
}

static void merge_answer(int rank, const struct team_reducer *reducer, void *context)
{
    struct wire wire;
    while ((wire = receive_message(rank)).message->len) {
        void *state = reducer->reducer.create(context);
        reducer->carry(&wire, state);
        g_string_free(wire.message, true);
        reducer->reducer.merge(context, state);
    }
    g_string_free(wire.message, true);

    for (wire = receive_message(rank); wire_has_more(&wire);) {
        g_autofree char *problem = NULL;
        wire_text(&wire, &problem);
        trace_report(team.trace, "%s", problem);
    }
    g_string_free(wire.message, true);
}

void team_reduce(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                 const struct team_reducer *reducer, void *context)
{
    int place = 0;
    while (team.size && team.reducers[place] && team.reducers[place] != reducer)
        place++;
    if (trace != team.trace || filter != team.filter || !team.reducers[place]) {
        iotrail_reduce(trace, filter, &reducer->reducer, context);
        return;
    }
    give_order(place, context, reducer->setup_bytes);
    reduce_share(trace, filter, &reducer->reducer, context, (struct share){0, team.size});
    for (int rank = 1; rank < team.size; rank++)
        merge_answer(rank, reducer, context);
}
