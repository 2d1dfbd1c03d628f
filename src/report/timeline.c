#include "report/timeline.h"

#include "analysis/doctor/descriptors.h"
#include "analysis/status.h"
#include "model/file_class.h"
#include "model/totals.h"
#include "report/lanes.h"

enum {
    /* After one view for each layer of I/O: the outermost calls of any, which never overlap. */
    PROGRAM_VIEW = IOTRAIL_LAYER_PNETCDF + 1,
    VIEW_COUNT,
    MOST_HEAT_CELLS = 90000,
    MOST_REGION_CELLS = 8000,
    DESCRIPTOR_COLUMNS = 512,
};

struct timeline {
    const struct frame *frame;
    const char *const *regions;
    const struct file_maps *maps;
    struct heat views[VIEW_COUNT], region_heats[MOST_REGION_STRIPS];
    struct lanes *lanes;
    struct axis descriptor_time;
    int64_t descriptors[DESCRIPTOR_COLUMNS]; /* the most that one process had open */
};

struct known_file {
    bool is_own;
    const struct iotrail_process *last_user;
    struct file_map *map;
};

struct worker {
    const struct timeline *timeline;
    struct traits_cache traits;
    struct tally files; /* of struct known_file */
    struct heat_pen pens[VIEW_COUNT][HEAT_KINDS], region_pen;
    int64_t descriptors[DESCRIPTOR_COLUMNS];
};

/* The process that a worker is reading. */
struct visit {
    size_t lane, row;
    struct lane_use use;
    struct descriptors *descriptors;
    size_t descriptor_column;
};

static void *worker_new(void *timeline)
{
    struct worker *worker = g_new0(struct worker, 1);
    worker->timeline = timeline;
    worker->files.value_size = sizeof(struct known_file);
    return worker;
}

/* The count has held since it last changed. */
static void note_descriptors(struct worker *worker, struct visit *visit, int64_t now_ns)
{
    size_t last =
        MAX(axis_bin(&worker->timeline->descriptor_time, now_ns), visit->descriptor_column);
    int64_t count = (int64_t)descriptors_count(visit->descriptors);
    for (size_t column = visit->descriptor_column; column <= last; column++)
        worker->descriptors[column] = MAX(worker->descriptors[column], count);
    visit->descriptor_column = last;
}

static NEVER_INLINE struct known_file *learn_file(struct worker *worker,
                                                  const struct iotrail_name *path)
{
    struct known_file *file = tally_add(&worker->files, path->hash);
    *file = (struct known_file){file_class_of(path->text) == FILE_DATA,
                                .map = file_map_of(worker->timeline->maps, path)};
    return file;
}

/* Returns the kind that the call is drawn as. */
ALWAYS_INLINE size_t note_file(struct worker *worker, struct visit *visit,
                               const struct iotrail_event *call, enum call_kind kind)
{
    if (!call->path)
        return kind;
    struct known_file *file = tally_find(&worker->files, call->path->hash);
    if (unlikely(!file))
        file = learn_file(worker, call->path);
    if (kind <= KIND_WRITE && file->map)
        file_map_stretch(file->map, call, visit->lane);
    if (!file->is_own)
        return HEAT_SYSTEM;
    if (unlikely(file->last_user != call->process) && call->outcome != IOTRAIL_FAILED) {
        file->last_user = call->process;
        g_hash_table_add(visit->use.files, GSIZE_TO_POINTER(call->path->hash));
    }
    return kind;
}

ALWAYS_INLINE int64_t last_seen_ns(const struct iotrail_event *call)
{
    return call->start_ns +
           (unlikely(call->outcome == IOTRAIL_OPEN) ? waited_ns(call) : MAX(call_ns(call), 0));
}

static void add_region(struct worker *worker, const struct iotrail_event *call)
{
    const struct timeline *timeline = worker->timeline;
    int64_t end_ns = last_seen_ns(call);
    for (size_t i = 0; call->object && timeline->regions[i]; i++)
        if (g_str_equal(timeline->regions[i], call->object->text))
            heat_add(&timeline->region_heats[i], &worker->region_pen, 0, 0, call->start_ns, end_ns,
                     (struct heat_cell){1, 0, end_ns - call->start_ns});
}

ALWAYS_INLINE void add_io(struct worker *worker, struct visit *visit,
                          const struct iotrail_event *call, size_t kind)
{
    const struct heat *views = worker->timeline->views;
    enum iotrail_layer layer = call->function->layer;
    int64_t end_ns = last_seen_ns(call);
    struct heat_cell amount = {1, MAX(call->bytes, 0),
                               call->enclosing_layers >> layer & 1 ? 0 : end_ns - call->start_ns};
    heat_add(&views[layer], &worker->pens[layer][kind], kind, visit->row, call->start_ns, end_ns,
             amount);
    /* Inside a call of its own layer only, it still has bytes of its own. */
    if (!(call->enclosing_layers & IO_LAYERS & ~(1U << layer))) {
        heat_add(&views[PROGRAM_VIEW], &worker->pens[PROGRAM_VIEW][kind], kind, visit->row,
                 call->start_ns, end_ns, amount);
        heat_cell_add(&visit->use.kinds[kind], amount);
    }
}

static void add_process(void *state, struct iotrail_cursor *cursor)
{
    struct worker *worker = state;
    const struct timeline *timeline = worker->timeline;
    const struct iotrail_event *call = iotrail_next(cursor);
    if (!call)
        return;
    const struct iotrail_process *process = call->process;
    struct visit visit = {.lane = timeline->frame->lanes[process->index],
                          .use.files = g_hash_table_new(NULL, NULL),
                          .descriptors = descriptors_begin(process)};
    visit.row = visit.lane / timeline->views[PROGRAM_VIEW].lanes_per_row;
    for (; call; call = iotrail_next(cursor)) {
        const struct traits *traits = traits_of(&worker->traits, call->function);
        visit.use.has_open_call |= call->outcome == IOTRAIL_OPEN && !traits->is_region;
        if (likely(traits->kind != KIND_OTHER))
            add_io(worker, &visit, call, note_file(worker, &visit, call, traits->kind));
        else if (traits->is_region)
            add_region(worker, call);
        if (traits->kind <= KIND_WRITE)
            continue;
        if (changes_descriptors(call, traits)) {
            note_descriptors(worker, &visit, call->start_ns);
            descriptors_add(visit.descriptors, call, traits);
        }
    }
    note_descriptors(worker, &visit, process->end_ns);
    descriptors_end(visit.descriptors, NULL);
    lanes_add(timeline->lanes, process, &visit.use);
}

static void merge_worker(void *context, void *state)
{
    struct timeline *timeline = context;
    struct worker *worker = state;
    for (int view = 0; view < VIEW_COUNT; view++)
        for (int kind = 0; kind < HEAT_KINDS; kind++)
            heat_pen_move(&worker->pens[view][kind], NULL);
    heat_pen_move(&worker->region_pen, NULL);
    for (int i = 0; i < DESCRIPTOR_COLUMNS; i++)
        timeline->descriptors[i] = MAX(timeline->descriptors[i], worker->descriptors[i]);
    tally_clear(&worker->files, NULL);
    g_free(worker->traits.items);
    g_free(worker);
}

static struct table *descriptors_table(const struct timeline *timeline)
{
    struct table *table = table_new(&(struct table_column){"open", UNIT_COUNT}, 1);
    for (int i = 0; i < DESCRIPTOR_COLUMNS; i++)
        table_add_integer(table, timeline->descriptors[i]);
    return table;
}

static void give_heats(struct page *page, const char *name, struct heat *heats, size_t count,
                       size_t most_cells)
{
    page_give(page, name, heat_table(heats, count, most_cells));
    for (size_t i = 0; i < count; i++)
        g_free(heats[i].cells);
}

void timeline_add(struct page *page, const struct frame *frame, const char *const *regions,
                  struct file_maps *maps)
{
    struct timeline timeline = {frame, regions, maps, .lanes = lanes_new(frame),
                                .descriptor_time =
                                    axis_over(frame->first_ns, frame->span_ns, DESCRIPTOR_COLUMNS)};
    for (int view = 0; view < VIEW_COUNT; view++)
        timeline.views[view] = heat_new(view == PROGRAM_VIEW ? "program" : iotrail_layer_name(view),
                                        frame, frame->lane_count);
    size_t region_count = 0;
    for (; regions[region_count]; region_count++)
        timeline.region_heats[region_count] = heat_new(regions[region_count], frame, 1);

    static const struct iotrail_reducer reducer = {worker_new, add_process, merge_worker, true};
    iotrail_reduce(frame->trace, frame->filter, &reducer, &timeline);

    give_heats(page, "heat", timeline.views, VIEW_COUNT, MOST_HEAT_CELLS);
    give_heats(page, "region_heat", timeline.region_heats, region_count, MOST_REGION_CELLS);
    page_give(page, "lanes", lanes_finish(timeline.lanes));
    page_give(page, "descriptors", descriptors_table(&timeline));
}
