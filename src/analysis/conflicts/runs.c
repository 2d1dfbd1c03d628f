#include "analysis/conflicts/runs.h"

#include <stdlib.h>

struct stored_run {
    struct sort_key key; /* the name or its group, and 0 */
    struct run run;
};

/* Runs are alike if this gives 0. */
static int compare_runs(const void *a, const void *b)
{
    const struct run *left = a;
    const struct run *right = b;
    if (left->file != right->file)
        return COMPARE(left->file, right->file);
    if (left->actor != right->actor)
        return COMPARE(left->actor, right->actor);
    return (left->levels - right->levels) * 4 + (left->is_write - right->is_write) * 2 +
           (!left->length - !right->length) * 16;
}

/* Replaces the runs that are alike by one block around them. */
static void coarsen(GArray *array)
{
    struct run *runs = (void *)array->data;
    qsort(runs, array->len, sizeof *runs, compare_runs);
    guint kept = 0;
    for (guint i = 0; i < array->len; i++) {
        struct run *last = &runs[kept - (kept > 0)];
        if (!kept || compare_runs(last, &runs[i]) != 0) {
            runs[kept++] = runs[i];
        } else if (!last->length) {
            last->count += runs[i].count;
        } else {
            int64_t end = MAX(run_end(last), run_end(&runs[i]));
            last->offset = MIN(last->offset, runs[i].offset);
            last->length = end - last->offset;
            last->count = 1;
        }
    }
    g_array_set_size(array, kept);
}

void run_store_init(struct run_store *store, struct sorting *sorting, size_t memory)
{
    *store = (struct run_store){
        .sorting = sorting,
        .sorter = sorter_new(sorting, sizeof(struct stored_run)),
        .most_runs = memory / sizeof(struct run),
    };
}

void run_store_clear(struct run_store *store)
{
    sorter_free(store->sorter);
    g_mutex_clear(&store->lock);
}

struct run_batch run_batch_new(struct run_store *store)
{
    return (struct run_batch){store, g_array_new(false, false, sizeof(struct run)),
                              store->most_runs / g_get_num_processors()};
}

static void hand_over(struct run_batch *batch)
{
    g_mutex_lock(&batch->store->lock);
    for (guint i = 0; i < batch->runs->len; i++) {
        const struct run *run = &g_array_index(batch->runs, struct run, i);
        sorter_add(batch->store->sorter, &(struct stored_run){{(int64_t)run->file, 0}, *run});
    }
    g_mutex_unlock(&batch->store->lock);
    g_array_set_size(batch->runs, 0);
}

void run_batch_add(struct run_batch *batch, const struct run *run)
{
    if (g_array_append_vals(batch->runs, run, 1)->len < batch->limit)
        return;
    coarsen(batch->runs);
    hand_over(batch);
}

void run_batch_end(struct run_batch *batch)
{
    hand_over(batch);
    g_array_unref(batch->runs);
}

static void regroup(struct run_store *store, const struct names *names)
{
    struct sorter *by_name = store->sorter;
    store->sorter = sorter_new(store->sorting, sizeof(struct stored_run));
    sorter_rewind(by_name);
    for (const struct stored_run *stored; (stored = sorter_next(by_name));)
        sorter_add(
            store->sorter,
            &(struct stored_run){{(int64_t)names_group(names, stored->run.file), 0}, stored->run});
    sorter_free(by_name);
}

void run_store_visit(struct run_store *store, const struct names *names,
                     void (*visit)(void *context, const struct run *runs, size_t count),
                     void *context)
{
    if (names->groups.count)
        regroup(store, names);
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct run));
    size_t limit = store->most_runs;
    sorter_rewind(store->sorter);
    const struct stored_run *stored = sorter_next(store->sorter);
    while (stored) {
        int64_t group = stored->key.major;
        for (; stored && stored->key.major == group; stored = sorter_next(store->sorter)) {
            if (g_array_append_vals(runs, &stored->run, 1)->len > limit) {
                coarsen(runs);
                limit = MAX(limit, 2 * (size_t)runs->len);
            }
        }
        visit(context, (const void *)runs->data, runs->len);
        g_array_set_size(runs, 0);
    }
}
