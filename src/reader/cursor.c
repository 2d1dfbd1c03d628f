/* Merges streams by time, or hands them out to threads. */
#include "reader/filter.h"
#include "reader/share.h"
#include "reader/spill.h"
#include "reader/stretch.h"
#include "reader/walker.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

/* Batches are small enough to stay in the cache, and smaller when many are held at once. */
enum { LARGEST_BATCH = 16 << 10, SMALLEST_BATCH = 512, ALL_BATCHES = 1 << 20 };

/* What the decoders of one merge may take, and what one takes beside its chunk's columns. */
enum { MERGE_BYTES = 384 << 20, WALKER_BYTES = 64 << 10 };

/* A stream is not decoded until the merge reaches its first time. */
struct source {
    int64_t time;
    uint64_t first_id; /* of the stream, or of a run's first; it breaks ties */
    const struct stream *stream;
    struct walker *walker;
    struct spilled_run *run;
    const struct iotrail_event *event;
};

struct iotrail_cursor {
    struct iotrail_trace *trace;
    struct iotrail_filter filter;
    struct spill *spill;
    size_t batch_bytes;
    bool first_was_given;
    bool is_by_stream;      /* all times count as equal */
    struct stretch stretch; /* if so */
    size_t count;
    struct source heap[];
};

static bool precedes(const struct source *a, const struct source *b)
{
    return a->time != b->time ? a->time < b->time : a->first_id < b->first_id;
}

static void sift_down(struct iotrail_cursor *cursor, size_t at)
{
    struct source *heap = cursor->heap;
    for (size_t child; (child = 2 * at + 1) < cursor->count; at = child) {
        child += child + 1 < cursor->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[at]))
            break;
        struct source later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

static void make_heap(struct iotrail_cursor *cursor)
{
    for (size_t i = cursor->count / 2; i-- > 0;)
        sift_down(cursor, i);
}

static struct iotrail_cursor *cursor_new(struct iotrail_trace *trace,
                                         const struct iotrail_filter *filter, void **streams,
                                         size_t count)
{
    struct iotrail_cursor *cursor = g_malloc0(sizeof *cursor + count * sizeof(struct source));
    cursor->trace = trace;
    if (filter)
        cursor->filter = *filter;
    cursor->batch_bytes = CLAMP(ALL_BATCHES / MAX(count, 1), SMALLEST_BATCH, LARGEST_BATCH);
    for (size_t i = 0; i < count; i++) {
        const struct stream *stream = streams[i];
        if (!stream->chunks->len ||
            !filter_selects_process(&cursor->filter, &stream->process->public))
            continue;
        const struct chunk *first = &g_array_index(stream->chunks, struct chunk, 0);
        cursor->heap[cursor->count++] = (struct source){
            .time = stream_time(stream, first, first->span.first_tick),
            .first_id = stream->first_id,
            .stream = stream,
        };
    }
    make_heap(cursor);
    return cursor;
}

static size_t memory_to_decode(const struct stream *stream)
{
    size_t most = 0;
    for (guint i = 0; i < MIN(stream->chunks->len, 2); i++) {
        struct input body = g_array_index(stream->chunks, struct chunk, i).columns;
        size_t bytes = 0;
        for (size_t column = 0, length; column < COLUMN_COUNT; column++, bytes += length)
            chunk_read_column(&body, &length);
        most = MAX(most, bytes);
    }
    return WALKER_BYTES + most;
}

/* The end of the streams from `first` on that can be merged at once. */
static size_t end_of_group(const GPtrArray *streams, const struct iotrail_filter *filter,
                           size_t first, size_t most, size_t room)
{
    size_t end = first;
    for (size_t bytes = 0; end < MIN(streams->len, first + most) && bytes < room; end++) {
        const struct stream *stream = streams->pdata[end];
        if (!filter || filter_selects_process(filter, &stream->process->public))
            bytes += memory_to_decode(stream);
    }
    return end;
}

static void report_spill(struct iotrail_trace *trace, int error)
{
    trace_report(trace, "calls were left out: sorting them needs room in %s: %s; set TMPDIR",
                 g_get_tmp_dir(), g_strerror(error));
}

/* Merges group after group into a file, and then merges those runs. */
static struct iotrail_cursor *read_through_spill(struct iotrail_trace *trace,
                                                 const struct iotrail_filter *filter,
                                                 const GPtrArray *all, size_t room)
{
    struct iotrail_cursor *cursor = cursor_new(trace, filter, NULL, 0);
    cursor->spill = spill_new();
    int error = cursor->spill ? 0 : errno;
    /* About as many runs as streams in each keeps both merges in the cache. */
    size_t most = (size_t)1 << g_bit_storage(all->len) / 2;
    for (size_t first = 0, end; !error && first < all->len; first = end) {
        end = end_of_group(all, filter, first, most, room);
        void **streams = all->pdata + first;
        struct iotrail_cursor *group = cursor_new(trace, filter, streams, end - first);
        struct spilled_run *run = spill_write(cursor->spill, group);
        error = run ? 0 : errno;
        iotrail_cursor_close(group);
        cursor = g_realloc(cursor, sizeof *cursor + (cursor->count + 1) * sizeof(struct source));
        if (run)
            cursor->heap[cursor->count++] =
                (struct source){INT64_MIN, ((struct stream *)*streams)->first_id, .run = run};
    }
    if (error)
        report_spill(trace, error);
    return cursor;
}

static struct iotrail_cursor *merge(struct iotrail_trace *trace,
                                    const struct iotrail_filter *filter, const GPtrArray *streams,
                                    size_t room)
{
    if (end_of_group(streams, filter, 0, streams->len, room) < streams->len)
        return read_through_spill(trace, filter, streams, room);
    return cursor_new(trace, filter, streams->pdata, streams->len);
}

struct iotrail_cursor *iotrail_read(struct iotrail_trace *trace,
                                    const struct iotrail_filter *filter)
{
    return merge(trace, filter, trace->streams, MERGE_BYTES);
}

struct iotrail_cursor *read_processes(struct iotrail_trace *trace,
                                      const struct iotrail_filter *filter,
                                      const GPtrArray *processes, size_t sharers)
{
    g_autoptr(GPtrArray) streams = g_ptr_array_new();
    for (guint i = 0; i < processes->len; i++)
        g_ptr_array_extend(streams, ((struct process *)processes->pdata[i])->streams, NULL, NULL);
    return merge(trace, filter, streams, MERGE_BYTES / sharers);
}

struct iotrail_cursor *read_stretch(struct iotrail_trace *trace,
                                    const struct iotrail_filter *filter,
                                    const struct stretch *stretch)
{
    size_t count = trace->streams->len ? stretch->last_stream - stretch->first_stream + 1 : 0;
    struct iotrail_cursor *cursor = cursor_new(
        trace, filter, count ? trace->streams->pdata + stretch->first_stream : NULL, count);
    cursor->is_by_stream = true;
    cursor->stretch = *stretch;
    cursor->batch_bytes = LARGEST_BATCH;
    for (size_t i = 0; i < cursor->count; i++)
        cursor->heap[i].time = 0;
    make_heap(cursor);
    return cursor;
}

struct iotrail_cursor *iotrail_read_streams(struct iotrail_trace *trace,
                                            const struct iotrail_filter *filter)
{
    struct stretch all = {.last_stream = trace->streams->len - 1, .end_chunk = G_MAXUINT};
    return read_stretch(trace, filter, &all);
}

static void close_source(const struct iotrail_cursor *cursor, const struct source *source)
{
    int error = source->run ? spilled_run_free(source->run) : 0;
    if (error)
        report_spill(cursor->trace, error);
    if (source->walker)
        walker_free(source->walker);
}

static struct walker *start_walker(struct iotrail_cursor *cursor, const struct stream *stream)
{
    struct walker *walker = walker_new(cursor->trace, stream, &cursor->filter, cursor->batch_bytes);
    const struct stretch *stretch = &cursor->stretch;
    void **streams = cursor->trace->streams->pdata;
    if (cursor->is_by_stream)
        walker_narrow(walker, stream == streams[stretch->first_stream] ? stretch->first_chunk : 0,
                      stream == streams[stretch->last_stream] ? stretch->end_chunk : G_MAXUINT);
    return walker;
}

static void advance_first(struct iotrail_cursor *cursor)
{
    struct source *first = cursor->heap;
    if (unlikely(!first->walker) && !first->run)
        first->walker = start_walker(cursor, first->stream);
    first->event =
        likely(first->walker) ? walker_next(first->walker) : spilled_run_next(first->run);
    if (likely(first->event)) {
        if (cursor->is_by_stream)
            return;
        first->time = first->event->start_ns;
    } else {
        close_source(cursor, first);
        *first = cursor->heap[--cursor->count];
    }
    if (cursor->count > 1)
        sift_down(cursor, 0);
}

const struct iotrail_event *iotrail_next(struct iotrail_cursor *cursor)
{
    while (cursor->count && (cursor->first_was_given || !cursor->heap[0].event)) {
        cursor->first_was_given = false;
        advance_first(cursor);
    }
    cursor->first_was_given = true;
    return cursor->count ? cursor->heap[0].event : NULL;
}

void iotrail_cursor_close(struct iotrail_cursor *cursor)
{
    for (size_t i = 0; i < cursor->count; i++)
        close_source(cursor, &cursor->heap[i]);
    if (cursor->spill)
        spill_free(cursor->spill);
    g_free(cursor);
}

struct reduction {
    struct iotrail_trace *trace;
    const struct iotrail_filter *filter;
    const struct iotrail_reducer *reducer;
    const GPtrArray *pieces; /* processes or streams */
    atomic_uint next_piece;
    guint end_piece;
};

struct worker {
    struct reduction *reduction;
    void *state;
    GThread *thread;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct reduction *reduction = worker->reduction;
    for (guint i; (i = atomic_fetch_add(&reduction->next_piece, 1)) < reduction->end_piece;) {
        void **streams = &reduction->pieces->pdata[i];
        size_t count = 1;
        if (reduction->reducer->by_process) {
            const struct process *process = reduction->pieces->pdata[i];
            streams = process->streams->pdata;
            count = process->streams->len;
        }
        struct iotrail_cursor *cursor =
            cursor_new(reduction->trace, reduction->filter, streams, count);
        if (cursor->count)
            reduction->reducer->add(worker->state, cursor);
        iotrail_cursor_close(cursor);
    }
    return NULL;
}

static uint64_t calls_to_read(const struct reduction *reduction, guint index)
{
    const struct process *process = reduction->pieces->pdata[index];
    if (!reduction->reducer->by_process)
        process = ((const struct stream *)reduction->pieces->pdata[index])->process;
    if (reduction->filter && !filter_selects_process(reduction->filter, &process->public))
        return 0;
    return process->public.calls / (reduction->reducer->by_process ? 1 : process->streams->len);
}

static guint start_of_share(const struct reduction *reduction, int index, int count)
{
    if (index == 0 || index == count)
        return index ? reduction->pieces->len : 0;
    uint64_t all = 0;
    for (guint i = 0; i < reduction->pieces->len; i++)
        all += calls_to_read(reduction, i);
    guint start = 0;
    for (uint64_t calls = 0; start < reduction->pieces->len && calls < all / count * index; start++)
        calls += calls_to_read(reduction, start);
    return start;
}

size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : g_get_num_processors();
}

void iotrail_reduce(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                    const struct iotrail_reducer *reducer, void *context)
{
    reduce_share(trace, filter, reducer, context, (struct share){0, 1});
}

void reduce_share(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                  const struct iotrail_reducer *reducer, void *context, struct share share)
{
    enum { CALLS_WORTH_A_THREAD = 100000 };
    struct reduction reduction = {
        .trace = trace,
        .filter = filter,
        .reducer = reducer,
        .pieces = reducer->by_process ? trace->processes : trace->streams,
    };
    reduction.next_piece = start_of_share(&reduction, share.index, share.count);
    reduction.end_piece = start_of_share(&reduction, share.index + 1, share.count);
    size_t count = MIN(usable_cores(), reduction.end_piece - reduction.next_piece);
    count = MAX(1, MIN(count, trace->overview.calls / share.count / CALLS_WORTH_A_THREAD));

    g_autofree struct worker *workers = g_new(struct worker, count);
    for (size_t i = 0; i < count; i++) {
        workers[i] = (struct worker){.reduction = &reduction, .state = reducer->create(context)};
        /* If no thread can be had, the others do its share. */
        if (i)
            workers[i].thread = g_thread_try_new("reduce", work, &workers[i], NULL);
    }
    work(&workers[0]);
    for (size_t i = 1; i < count; i++)
        if (workers[i].thread)
            g_thread_join(workers[i].thread);
    for (size_t i = 0; i < count; i++)
        reducer->merge(context, workers[i].state);
}
