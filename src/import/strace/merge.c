#include "import/strace/merge.h"

#include "import/progress.h"

/* A call that seems early waits only so long for other threads, and only so many wait. */
enum { MAX_WAITING = 64, LONGEST_WAIT_NS = 1000000000 };

/* Each source with a line in hand is in one of `unborn`, `ready` and `waiting`. */
struct merge {
    struct log *log;
    GHashTable *unborn; /* by pid: the fork that starts it has not been seen */
    GPtrArray *by_start;
    guint started;    /* all before this one are born */
    GSequence *ready; /* by time; of equals, the one that was put in last comes first */
    GQueue waiting;
    uint64_t turns;
};

static int compare_times(const void *a, const void *b, void *data)
{
    (void)data;
    const struct source *left = a;
    const struct source *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return (left->turn < right->turn) - (left->turn > right->turn);
}

static int compare_starts(const void *a, const void *b)
{
    return compare_times(*(void *const *)a, *(void *const *)b, NULL);
}

static void make_ready(struct merge *merge, struct source *source)
{
    source->turn = ++merge->turns;
    g_sequence_insert_sorted(merge->ready, source, compare_times, NULL);
}

static struct source *first_ready(const struct merge *merge)
{
    GSequenceIter *first = g_sequence_get_begin_iter(merge->ready);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static struct source *first_unborn(struct merge *merge)
{
    for (; merge->started < merge->by_start->len; merge->started++) {
        struct source *source = merge->by_start->pdata[merge->started];
        if (g_hash_table_lookup(merge->unborn, GINT_TO_POINTER(source->pid)) == source)
            return source;
    }
    return NULL;
}

static struct source *choose(struct merge *merge, bool *may_wait)
{
    struct source *ready = first_ready(merge);
    struct source *unborn = first_unborn(merge);
    const struct source *waiting = g_queue_peek_head(&merge->waiting);
    *may_wait = merge->waiting.length < MAX_WAITING;
    if (waiting && (!ready || ready->time - waiting->time > LONGEST_WAIT_NS)) {
        *may_wait = false;
        return g_queue_pop_head(&merge->waiting);
    }
    if (unborn && (!ready || unborn->time < ready->time)) {
        g_hash_table_remove(merge->unborn, GINT_TO_POINTER(unborn->pid));
        return unborn;
    }
    if (ready)
        g_sequence_remove(g_sequence_get_begin_iter(merge->ready));
    return ready;
}

/* Where times do not tell, a child goes first: it may use what its parent is about to close. */
static void step(struct merge *merge, struct source *source, struct strays *strays, bool may_wait)
{
    struct log *log = merge->log;
    if (may_wait && source_is_early(source, log)) {
        g_queue_push_tail(&merge->waiting, source);
        return;
    }
    source_apply(source, log, strays);
    if (source_advance(source))
        make_ready(merge, source);
    for (guint i = 0; i < log->forked->len; i++) {
        void *child;
        if (g_hash_table_steal_extended(merge->unborn, log->forked->pdata[i], NULL, &child))
            make_ready(merge, child);
    }
    g_ptr_array_set_size(log->forked, 0);
    for (GList *link = merge->waiting.head, *next; link; link = next) {
        next = link->next;
        if (!source_is_early(link->data, log)) {
            make_ready(merge, link->data);
            g_queue_delete_link(&merge->waiting, link);
        }
    }
}

void read_sources(struct log *log, struct source *const *sources, size_t count,
                  struct strays *strays)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += span_length(sources[i]->text);
    progress_start(bytes);

    while (count == 1 && source_advance(*sources))
        source_apply(*sources, log, strays);

    g_autoptr(GHashTable) unborn = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) by_start = g_ptr_array_new();
    g_autoptr(GSequence) ready = g_sequence_new(NULL);
    log->forked = g_ptr_array_new();
    struct merge merge = {log, unborn, by_start, 0, ready, G_QUEUE_INIT, 0};
    for (size_t i = 0; i < count; i++) {
        if (source_advance(sources[i])) {
            g_hash_table_insert(unborn, GINT_TO_POINTER(sources[i]->pid), sources[i]);
            g_ptr_array_add(by_start, sources[i]);
        }
    }
    g_ptr_array_sort(by_start, compare_starts);
    bool may_wait;
    for (struct source *source; (source = choose(&merge, &may_wait));)
        step(&merge, source, strays, may_wait);
    g_clear_pointer(&log->forked, g_ptr_array_unref);
}
