#include "analysis/conflicts/pairs.h"

#include <stdlib.h>

/* Files in the order of their numbers make one space of bytes. */
struct place {
    uint64_t file;
    int64_t offset;
};

/* The part of that space which one replay covers. It is cut in two when it takes too much memory.
 */
struct window {
    struct place from, to;
    uint64_t judged_steps; /* before it was cut off another */
};

/* Bytes with the same past. */
struct history {
    struct range range;
    struct past_access *write;
    struct past_access **reads; /* since then */
    unsigned read_count, read_room;
    size_t *weight; /* of all histories, in ranges and reads */
};

struct file_histories {
    struct range_map levels[LEVEL_COUNT];
};

struct pairing {
    const struct survey *survey;
    struct findings *findings;
    struct models *models;
    struct window window;
    struct tally files;
    size_t weight, weight_limit;
    uint64_t step_count, meeting_count, visit_count;
    uint64_t *last_visits; /* by actor */

    struct past_access *present;
    unsigned present_models;
};

static void history_copied(void *value)
{
    struct history *history = value;
    past_access_ref(history->write);
    history->read_room = history->read_count;
    history->reads = g_memdup2(history->reads, history->read_count * sizeof(void *));
    for (unsigned i = 0; i < history->read_count; i++)
        past_access_ref(history->reads[i]);
    *history->weight += 1 + history->read_count;
}

static void forget(struct history *history)
{
    past_access_unref(g_steal_pointer(&history->write));
    *history->weight -= history->read_count;
    while (history->read_count)
        past_access_unref(history->reads[--history->read_count]);
}

static void history_free(void *value)
{
    struct history *history = value;
    forget(history);
    --*history->weight;
    g_free(history->reads);
    g_free(history);
}

static void meet(struct pairing *pairing, struct past_access *earlier)
{
    if (!earlier || earlier->actor == pairing->present->actor ||
        earlier->last_meeting == pairing->meeting_count ||
        pairing->step_count <= pairing->window.judged_steps)
        return;
    earlier->last_meeting = pairing->meeting_count;
    enum missing_step missing[MODEL_COUNT];
    models_judge(pairing->models, earlier, pairing->present, missing);
    for (enum model model = 0; model < MODEL_COUNT; model++)
        if (missing[model] && pairing->present_models & 1U << model)
            findings_add(pairing->findings, model, missing[model], earlier, pairing->present);
}

static void keep_last_reads(struct pairing *pairing, struct history *history)
{
    struct past_access **reads = history->reads;
    pairing->visit_count++;
    for (unsigned i = history->read_count; i-- > 0;) {
        uint64_t *last_visit = &pairing->last_visits[reads[i]->actor];
        if (*last_visit == pairing->visit_count)
            past_access_unref(g_steal_pointer(&reads[i]));
        *last_visit = pairing->visit_count;
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < history->read_count; i++)
        if (reads[i])
            reads[kept++] = reads[i];
    pairing->weight -= history->read_count - kept;
    history->read_count = kept;
}

static void add_read(struct pairing *pairing, struct history *history)
{
    if (history->read_count == history->read_room) {
        keep_last_reads(pairing, history);
        history->read_room = 2 * history->read_count + 1;
        history->reads = g_renew(struct past_access *, history->reads, history->read_room);
    }
    history->reads[history->read_count++] = past_access_ref(pairing->present);
    pairing->weight++;
}

static void visit(void *context, void *value)
{
    struct pairing *pairing = context;
    struct history *history = value;
    pairing->weight += !history->weight;
    history->weight = &pairing->weight;
    meet(pairing, history->write);
    if (!(pairing->present->flags & ACCESS_WRITES)) {
        add_read(pairing, history);
        return;
    }
    keep_last_reads(pairing, history);
    for (unsigned i = 0; i < history->read_count; i++)
        meet(pairing, history->reads[i]);
    forget(history);
    history->write = past_access_ref(pairing->present);
}

static unsigned models_on(const struct survey *survey, enum level level)
{
    /* Without MPI-IO the levels have the same accesses, so one stands for both. */
    unsigned on_mpiio = survey->saw_mpiio ? 1U << MODEL_MPIIO : 0;
    return survey->options->models & (level == LEVEL_MPIIO ? on_mpiio : ~on_mpiio);
}

static void add_access(struct pairing *pairing, const struct iotrail_process *process,
                       const struct step *step)
{
    static const struct range_type type = {sizeof(struct history), history_copied, history_free};
    const struct window *window = &pairing->window;
    struct range range = step->range;
    if (step->key == window->from.file)
        range.start = MAX(range.start, window->from.offset);
    if (step->key == window->to.file)
        range.end = MIN(range.end, window->to.offset);
    if (range.start >= range.end)
        return;

    struct file_histories *file = tally_at(&pairing->files, step->key);
    pairing->present = models_add_access(pairing->models, process, step);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        pairing->present_models = models_on(pairing->survey, level);
        if (!pairing->present_models || !(step->detail & 1U << level))
            continue;
        pairing->meeting_count++;
        file->levels[level].type = &type;
        range_map_cover(&file->levels[level], range, step->flags & ACCESS_WRITES, visit, pairing);
    }
    past_access_unref(pairing->present);
}

static int compare_places(const void *a, const void *b)
{
    const struct place *left = a;
    const struct place *right = b;
    return left->file != right->file ? COMPARE(left->file, right->file)
                                     : COMPARE(left->offset, right->offset);
}

static struct place middle_of_histories(const struct pairing *pairing)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(struct place));
    for (size_t i = 0; i < pairing->files.count; i++) {
        const struct file_histories *file = pairing->files.entries[i].value;
        for (enum level level = 0; level < LEVEL_COUNT; level++) {
            for (GTreeNode *node = range_map_first(&file->levels[level]); node;
                 node = g_tree_node_next(node)) {
                const struct range *range = g_tree_node_key(node);
                struct place start = {pairing->files.entries[i].key, range->start};
                g_array_append_val(starts, start);
            }
        }
    }
    g_array_sort(starts, compare_places);
    return g_array_index(starts, struct place, starts->len / 2);
}

/* Leaves the upper half of the window to a later replay. */
static void halve_window(struct pairing *pairing, GArray *windows)
{
    struct window *window = &pairing->window;
    struct place middle = middle_of_histories(pairing);
    if (compare_places(&middle, &window->from) > 0) {
        struct window upper = {middle, window->to, MAX(window->judged_steps, pairing->step_count)};
        g_array_append_val(windows, upper);
        window->to = middle;
    }
    for (size_t i = 0; i < pairing->files.count; i++) {
        struct tally_bucket entry = pairing->files.entries[i];
        for (enum level level = 0; level < LEVEL_COUNT && entry.key >= window->to.file; level++)
            range_map_truncate(&((struct file_histories *)entry.value)->levels[level],
                               entry.key == window->to.file ? window->to.offset : 0);
    }
    /* The weight may lie in the readers of a few bytes, which no cut divides. */
    pairing->weight_limit = MAX(pairing->weight_limit, pairing->weight + pairing->weight / 2);
}

static void clear_file(void *value)
{
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        range_map_clear(&((struct file_histories *)value)->levels[level]);
}

static void replay_window(struct pairing *pairing, struct replay *replay, GArray *windows)
{
    const struct window *window = &pairing->window;
    const struct iotrail_process *process;
    for (const struct step *step; (step = replay_next(replay, &process));) {
        pairing->step_count++;
        if (step->key != ALL_FILES &&
            (step->key < window->from.file || step->key > window->to.file))
            continue;
        if (step->kind == STEP_ACCESS)
            add_access(pairing, process, step);
        else
            models_follow(pairing->models, process, step);
        if (pairing->weight > pairing->weight_limit)
            halve_window(pairing, windows);
    }
}

void pairs_judge(const struct survey *survey, struct step_log *log, bool by_timestamps,
                 struct findings *findings)
{
    g_autoptr(GArray) windows = g_array_new(false, false, sizeof(struct window));
    g_array_append_vals(windows, &(struct window){.to = {UINT64_MAX, INT64_MAX}}, 1);
    for (guint i = 0; i < windows->len; i++) {
        struct replay *replay = replay_new(log, &survey->actors);
        struct pairing pairing = {
            .survey = survey,
            .findings = findings,
            .models = models_new(replay, &survey->actors, by_timestamps),
            .window = g_array_index(windows, struct window, i),
            .files.value_size = sizeof(struct file_histories),
            .weight_limit = survey->options->range_limit,
            .last_visits = g_new0(uint64_t, survey->actors.overview->process_count),
        };
        replay_window(&pairing, replay, windows);
        tally_clear(&pairing.files, clear_file);
        g_free(pairing.last_visits);
        models_free(pairing.models);
        findings->unmatched = replay_free(replay);
    }
}
