#include "report/file_maps.h"

#include "calls/layers.h"
#include "report/flows.h"

enum {
    FINE_MAPS = 10, /* for the first files; the others get a quarter of the rows and columns */
    FINE_COLUMNS = 192,
    FINE_ROWS = 96,
    ACCESS_SETS = MEASURE_SIZES | MEASURE_ACCESS,
    DIRECTIONS = KIND_WRITE + 1,
};

enum dimension { BY_TIME, BY_LANE, BY_OFFSET, DIMENSIONS };

struct file_map {
    size_t subject;
    int height; /* of the layers that are shown */
    struct extent {
        int64_t least, greatest;
    } extents[DIMENSIONS];
    struct axis axes[DIMENSIONS];
    uint8_t *cells[BY_OFFSET]; /* by column, then row; bit 1 << kind for each kind seen there */
};

struct file_maps {
    const struct frame *frame;
    struct tally by_path;  /* of struct file_map */
    struct tally accesses; /* of struct file_access */
};

struct file_access {
    size_t subject;
    enum iotrail_layer layer;
    enum call_kind kind;
    struct measures measures;
};

struct file_maps *file_maps_new(const struct frame *frame, const struct table *files)
{
    struct file_maps *maps = g_new(struct file_maps, 1);
    *maps = (struct file_maps){frame, .by_path.value_size = sizeof(struct file_map),
                               .accesses.value_size = sizeof(struct file_access)};
    for (size_t row = 0; row < table_rows(files); row++) {
        const char *path = table_text(files, row, "name");
        if (!path || table_number(files, row, "members") > 1)
            continue;
        const char *layers = table_text(files, row, "layer");
        struct file_map *map = tally_at(&maps->by_path, key_of_text(path));
        map->subject = row;
        map->height = layer_height(layer_named(layers, strcspn(layers, " ")));
        for (int i = 0; i < DIMENSIONS; i++)
            map->extents[i] = (struct extent){INT64_MAX, INT64_MIN};
    }
    return maps;
}

struct file_map *file_map_of(const struct file_maps *maps, const struct iotrail_name *path)
{
    return tally_find(&maps->by_path, path->hash);
}

/* Both ends belong to it. Returns false if the call is not on the map. */
ALWAYS_INLINE bool locate(const struct file_map *map, const struct iotrail_event *call, size_t lane,
                          struct extent place[DIMENSIONS])
{
    if (call->offset < 0 || call->bytes <= 0 || call->bytes >= INT64_MAX - call->offset ||
        layer_height(call->function->layer) != map->height)
        return false;
    place[BY_TIME] = (struct extent){call->start_ns, MAX(call->end_ns, call->start_ns)};
    place[BY_LANE] = (struct extent){(int64_t)lane, (int64_t)lane};
    place[BY_OFFSET] = (struct extent){call->offset, call->offset + call->bytes - 1};
    return true;
}

/* Towards `sign`, and only that way. */
ALWAYS_INLINE void push(int64_t *end, int64_t value, int sign) // NOLINT(*-non-const-parameter)
{
    int64_t seen = __atomic_load_n(end, __ATOMIC_RELAXED);
    while (
        COMPARE(value, seen) == sign &&
        !__atomic_compare_exchange_n(end, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void file_map_stretch(struct file_map *map, const struct iotrail_event *call, size_t lane)
{
    struct extent place[DIMENSIONS];
    if (!locate(map, call, lane, place))
        return;
    for (int i = 0; i < DIMENSIONS; i++) {
        push(&map->extents[i].least, place[i].least, -1);
        push(&map->extents[i].greatest, place[i].greatest, 1);
    }
}

static int64_t span_of(struct extent extent)
{
    return extent.greatest - extent.least + 1;
}

static void lay_out(struct file_map *map, bool is_fine)
{
    for (int i = 0; i < DIMENSIONS; i++) {
        int64_t span = span_of(map->extents[i]);
        int64_t bins = (i == BY_OFFSET ? FINE_ROWS : FINE_COLUMNS) / (is_fine ? 1 : 4);
        map->axes[i] = axis_over(map->extents[i].least, span, (size_t)CLAMP(span, 1, bins));
    }
    for (int i = 0; i < BY_OFFSET; i++)
        map->cells[i] = g_malloc0(map->axes[i].count * map->axes[BY_OFFSET].count);
}

/* The cells that a transfer covers. */
struct patch {
    const struct file_map *map;
    size_t first[DIMENSIONS], last[DIMENSIONS];
};

/* Small transfers often cover the same cells as the one before, which `patch` remembers. */
static void mark(const struct file_map *map, const struct extent *place, uint8_t bit,
                 struct patch *patch)
{
    bool is_new = patch->map != map;
    patch->map = map;
    for (int i = 0; i < DIMENSIONS; i++) {
        size_t first = axis_bin(&map->axes[i], place[i].least);
        size_t last = axis_bin(&map->axes[i], place[i].greatest);
        is_new |= first != patch->first[i] || last != patch->last[i];
        patch->first[i] = first;
        patch->last[i] = last;
    }
    for (int i = 0; is_new && i < BY_OFFSET; i++) {
        for (size_t column = patch->first[i]; column <= patch->last[i]; column++) {
            uint8_t *cells = &map->cells[i][column * map->axes[BY_OFFSET].count];
            for (size_t row = patch->first[BY_OFFSET]; row <= patch->last[BY_OFFSET]; row++)
                if (!(__atomic_load_n(&cells[row], __ATOMIC_RELAXED) & bit))
                    __atomic_fetch_or(&cells[row], bit, __ATOMIC_RELAXED);
        }
    }
}

struct worker {
    const struct file_maps *maps;
    struct traits_cache traits;
    struct tally accesses;
};

static void *worker_new(void *maps)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){maps, .accesses.value_size = sizeof(struct file_access)};
    return worker;
}

static struct measures *access_of(struct tally *accesses, size_t subject, enum iotrail_layer layer,
                                  enum call_kind kind)
{
    struct file_access *access =
        tally_at(accesses, (subject * IOTRAIL_LAYER_COUNT + layer) * DIRECTIONS + kind);
    access->subject = subject;
    access->layer = layer;
    access->kind = kind;
    return &access->measures;
}

static void add_process(void *state, struct iotrail_cursor *cursor)
{
    struct worker *worker = state;
    struct positions positions = {0};
    struct patch patches[DIRECTIONS] = {0};
    for (const struct iotrail_event *call; (call = iotrail_next(cursor));) {
        const struct traits *traits = traits_of(&worker->traits, call->function);
        if (traits->kind > KIND_WRITE || !call->path)
            continue;
        struct file_map *map = file_map_of(worker->maps, call->path);
        if (!map || layer_height(call->function->layer) != map->height)
            continue;
        struct measures *measures =
            access_of(&worker->accesses, map->subject, call->function->layer, traits->kind);
        measures_add(measures, call, traits);
        measures_add_details(measures, ACCESS_SETS, call, traits, &positions);
        struct extent place[DIMENSIONS];
        if (map->cells[0] &&
            locate(map, call, worker->maps->frame->lanes[call->process->index], place))
            mark(map, place, 1U << traits->kind, &patches[traits->kind]);
    }
    positions_clear(&positions);
}

static void clear_access(void *access)
{
    measures_clear(&((struct file_access *)access)->measures);
}

static void merge_worker(void *context, void *state)
{
    struct file_maps *maps = context;
    struct worker *worker = state;
    for (size_t i = 0; i < worker->accesses.count; i++) {
        const struct file_access *access = worker->accesses.entries[i].value;
        measures_merge(access_of(&maps->accesses, access->subject, access->layer, access->kind),
                       &access->measures);
    }
    tally_clear(&worker->accesses, clear_access);
    g_free(worker->traits.items);
    g_free(worker);
}

/* Runs of equal cells: the length, unless it is 1, and `a` plus the cell. */
static char *runs_text(const uint8_t *cells, size_t count)
{
    struct output text = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cells[end] == cells[first])
            end++;
        if (end - first > 1)
            put_number(&text, (int64_t)(end - first));
        put_char(&text, (char)('a' + cells[first]));
    }
    return output_take(&text);
}

static struct table *maps_table(const struct file_maps *maps)
{
#define AXIS(name) \
    {name "_first", UNIT_NUMBER}, {name "_span", UNIT_NUMBER}, {name "_bins", UNIT_COUNT},
    static const struct table_column columns[] = {{"subject", UNIT_NUMBER},
                                                  {"by_time", UNIT_TEXT},
                                                  {"by_lane", UNIT_TEXT},
                                                  AXIS("time") AXIS("lane") AXIS("offset")};
    struct table *table = table_new(columns, COUNT_OF(columns));
    for (size_t row = 0; row < maps->by_path.count; row++) {
        struct file_map *map = maps->by_path.entries[row].value;
        if (!map->cells[0])
            continue;
        table_add_integer(table, (int64_t)map->subject);
        for (int i = 0; i < BY_OFFSET; i++) {
            size_t count = map->axes[i].count * map->axes[BY_OFFSET].count;
            table_give_text(table, runs_text(map->cells[i], count));
            g_free(map->cells[i]);
        }
        for (int i = 0; i < DIMENSIONS; i++) {
            table_add_integer(table, map->axes[i].first);
            table_add_integer(table, span_of(map->extents[i]));
            table_add_integer(table, (int64_t)map->axes[i].count);
        }
    }
    return table;
}

void file_maps_finish(struct file_maps *maps, struct page *page)
{
    for (size_t i = 0, laid_out = 0; i < maps->by_path.count; i++) {
        struct file_map *map = maps->by_path.entries[i].value;
        if (map->extents[BY_OFFSET].greatest >= 0)
            lay_out(map, laid_out++ < FINE_MAPS);
    }
    static const struct iotrail_reducer reducer = {worker_new, add_process, merge_worker, true};
    iotrail_reduce(maps->frame->trace, maps->frame->filter, &reducer, maps);

    struct table *accesses = flows_new(ACCESS_SETS);
    for (size_t i = 0; i < maps->accesses.count; i++) {
        struct file_access *access = maps->accesses.entries[i].value;
        flows_add(accesses, ACCESS_SETS, access->subject, iotrail_layer_name(access->layer),
                  call_kind_name(access->kind), &access->measures,
                  iotrail_overview(maps->frame->trace));
    }
    page_give(page, "file_access", accesses);
    page_give(page, "file_maps", maps_table(maps));
    tally_clear(&maps->accesses, clear_access);
    tally_clear(&maps->by_path, NULL);
    g_free(maps);
}
