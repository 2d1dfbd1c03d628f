/* Puts hosts on one clock. No rank leaves a barrier, or the opening of an MPI file, before all have
 * entered it. Where the wall clocks say otherwise, a host's is moved until they agree. */
#include "reader/walker.h"

/* The start of one rank on each host is enough, and keeps opening a trace quick. */
enum { CALLS_SEARCHED = 200000, MEETINGS_WANTED = 64, BATCH_BYTES = 16 << 10 };

/* A call that all ranks of a communicator are inside at some instant. */
struct meeting {
    uint64_t key;
    int64_t latest_start, earliest_end;
};

/* The communicator, or IOTRAIL_NONE. */
static int64_t meeting_place(const struct iotrail_event *event)
{
    const struct iotrail_function *function = event->function;
    bool opens = function->layer == IOTRAIL_LAYER_MPIIO && function->op == IOTRAIL_OP_OPEN;
    /* Calls inside others may not be made by every rank that the tracer records. */
    bool joins = function->layer == IOTRAIL_LAYER_MPI &&
                 iotrail_function_is(function, "all_to_all") &&
                 !iotrail_function_is(function, "asynchronous") &&
                 iotrail_event_value(event, iotrail_function_role(function, "request")).number != 0;
    if (event->outcome != IOTRAIL_RETURNED || !(opens || (joins && !event->depth)))
        return IOTRAIL_NONE;
    return iotrail_event_value(event, iotrail_function_role(function, "comm")).number;
}

static GArray *find_meetings(struct iotrail_trace *trace, const struct process *process)
{
    static const struct iotrail_filter everything;
    GArray *meetings = g_array_new(false, false, sizeof(struct meeting));
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    struct walker *walker = walker_new(trace, process->streams->pdata[0], &everything, BATCH_BYTES);
    const struct iotrail_event *event;
    for (int i = 0;
         i < CALLS_SEARCHED && meetings->len < MEETINGS_WANTED && (event = walker_next(walker));
         i++) {
        int64_t communicator = meeting_place(event);
        if (communicator == IOTRAIL_NONE)
            continue;
        uint64_t series =
            ((uint64_t)communicator * 31 + g_str_hash(event->function->name)) * 0x9e3779b97f4a7c15;
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, GSIZE_TO_POINTER(series)));
        g_hash_table_insert(counts, GSIZE_TO_POINTER(series), GSIZE_TO_POINTER(count + 1));
        /* An end is known only to the tick. */
        struct meeting meeting = {series + count, event->start_ns,
                                  event->end_ns + trace->overview.resolution_ns};
        g_array_append_val(meetings, meeting);
    }
    walker_free(walker);
    return meetings;
}

/* How far to move a host's clock, given the meetings of the hosts that have been placed. */
static int64_t place(GHashTable *placed, const GArray *meetings, int64_t tick)
{
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    for (guint i = 0; i < meetings->len; i++) {
        const struct meeting *own = &g_array_index(meetings, struct meeting, i);
        const struct meeting *others = g_hash_table_lookup(placed, &own->key);
        if (others) {
            least = MAX(least, others->latest_start - own->earliest_end);
            most = MIN(most, others->earliest_end - own->latest_start);
        }
    }
    int64_t shift = least <= 0 && most >= 0 ? 0 : (least / 2 + most / 2) / tick * tick;

    for (guint i = 0; i < meetings->len; i++) {
        struct meeting own = g_array_index(meetings, struct meeting, i);
        struct meeting *all = g_hash_table_lookup(placed, &own.key);
        if (!all) {
            all = g_memdup2(&(struct meeting){own.key, INT64_MIN, INT64_MAX}, sizeof *all);
            g_hash_table_add(placed, all);
        }
        all->latest_start = MAX(all->latest_start, own.latest_start + shift);
        all->earliest_end = MIN(all->earliest_end, own.earliest_end + shift);
    }
    return shift;
}

bool trace_correct_skew(struct iotrail_trace *trace)
{
    if (trace->hosts->len < 2)
        return false;
    g_autofree const struct process **chosen = g_new0(const struct process *, trace->hosts->len);
    for (guint i = 0; i < trace->processes->len; i++) {
        const struct process *process = trace->processes->pdata[i];
        if (!chosen[process->host->index] && process->streams->len &&
            iotrail_process_fact(&process->public, "mpi"))
            chosen[process->host->index] = process;
    }

    struct iotrail_overview *overview = &trace->overview;
    g_autoptr(GHashTable) placed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = 0; i < trace->hosts->len; i++) {
        if (!chosen[i])
            continue;
        g_autoptr(GArray) meetings = find_meetings(trace, chosen[i]);
        int64_t shift = place(placed, meetings, overview->resolution_ns);
        chosen[i]->host->wall_offset += shift;
        overview->moved_clocks += shift != 0;
        overview->largest_clock_move_ns = MAX(overview->largest_clock_move_ns, ABS(shift));
    }
    trace->progress = 0;
    return overview->moved_clocks;
}
