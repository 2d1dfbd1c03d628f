/* Reads a trace: finished, damaged or still being written. */
#ifndef IOTRAIL_READER_H
#define IOTRAIL_READER_H

#include <iotrail/event.h>

#ifdef __cplusplus
extern "C" {
#endif

struct iotrail_trace;
struct iotrail_cursor;

/* On failure returns NULL, and sets `*error` to a line that the caller frees with free(). */
struct iotrail_trace *iotrail_open(const char *path, char **error);
/* Each of these needs an iotrail_close of its own. */
struct iotrail_trace *iotrail_retain(struct iotrail_trace *trace);
void iotrail_close(struct iotrail_trace *trace);

struct iotrail_overview {
    int64_t start_unix_ns; /* what an event's time 0 is, in wall-clock time */
    int64_t duration_ns;
    int64_t resolution_ns;
    uint64_t calls;
    uint64_t bytes_on_disk;
    size_t host_count, process_count;
    int job_size;                                   /* 0 outside a parallel job */
    const struct iotrail_process *const *processes; /* in the order in which they started */
    bool lacks_starts, lacks_durations;             /* in any process */
    /* The hosts whose wall clocks contradicted the MPI calls, and the furthest that one was moved.
     */
    size_t moved_clocks;
    int64_t largest_clock_move_ns;
};

const struct iotrail_overview *iotrail_overview(const struct iotrail_trace *trace);

/* How many calls all cursors have decoded so far. Any thread may ask. */
uint64_t iotrail_progress(const struct iotrail_trace *trace);

/* Lines that say what is missing from the trace and why; NULL past the last. Reading the calls may
 * find more. */
const char *iotrail_problem(struct iotrail_trace *trace, size_t index);

/* Zeroed, it selects everything. Its strings must outlive the cursors made with it. */
struct iotrail_filter {
    const char *layers, *ops, *functions; /* comma-separated patterns */
    const char *const *paths;             /* patterns, up to a NULL */
    const char *ranks;                    /* such as "0-3,8" */
    int64_t since_ns;                     /* calls that begin in [since, until) */
    int64_t until_ns;                     /* 0 for no limit */
    bool only_open; /* calls that have not returned; most of a long trace is not even read */
};

/* Returns NULL, or a line that says what is wrong, which the caller frees with free(). */
char *iotrail_check_filter(const struct iotrail_filter *filter);

/* All calls that pass `filter`, which may be NULL, in the order in which they began. With
 * thousands of threads they are sorted through a temporary file, and then have no `parent`. */
struct iotrail_cursor *iotrail_read(struct iotrail_trace *trace,
                                    const struct iotrail_filter *filter);
/* The same calls, one stream after another. This is faster, and its memory does not grow with the
 * number of threads. */
struct iotrail_cursor *iotrail_read_streams(struct iotrail_trace *trace,
                                            const struct iotrail_filter *filter);
/* NULL at the end. */
const struct iotrail_event *iotrail_next(struct iotrail_cursor *cursor);
void iotrail_cursor_close(struct iotrail_cursor *cursor);

/* What a reducer's `add` is given at a time. */
enum iotrail_parts {
    IOTRAIL_BY_THREAD,
    IOTRAIL_BY_PROCESS, /* with its threads in time order */
    /* Several threads, or a piece of one, so that one long thread can use every core. A call comes
     * with those inside it. */
    IOTRAIL_BY_STRETCH,
};

/* An analysis that needs no order between threads, and so can use every core. */
struct iotrail_reducer {
    /* Makes the state of one worker. */
    void *(*create)(void *context);
    /* Takes in some threads' calls, each thread's in order. Runs beside other workers. */
    void (*add)(void *state, struct iotrail_cursor *cursor);
    /* Folds a worker's state into `context`, and frees it. */
    void (*merge)(void *context, void *state);
    enum iotrail_parts parts;
};

void iotrail_reduce(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                    const struct iotrail_reducer *reducer, void *context);

#ifdef __cplusplus
}
#endif

#endif
