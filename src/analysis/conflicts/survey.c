#include "analysis/conflicts/survey.h"

#include "analysis/conflicts/overlaps.h"
#include "model/file_class.h"
#include "model/traits.h"
#include "reader/filter.h"

#include <stdlib.h>

/* Of all threads together. Past it, runs are coarsened, and the second pass sorts them out. */
enum { MOST_RUNS = 1 << 21 };

/* Folds a process's accesses of one kind to one file: neighbours into blocks, blocks into runs. */
struct folder {
    bool is_checked;
    struct range block;
    struct run run;
    int64_t unknown;
};

struct surveyor {
    const struct survey *survey;
    struct access_reader reader;
    struct tally folders, paths;
    GArray *runs, *changes;
    guint run_limit;
    uint64_t access_count, run_count;
    bool saw_library_data, saw_places, saw_mpiio, saw_communication;
};

struct gathering {
    struct survey *survey;
    GArray *runs, *changes;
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

static void add_run(struct surveyor *surveyor, const struct run *run)
{
    if (run->count && !survey_is_too_long(surveyor->survey, ++surveyor->run_count))
        g_array_append_vals(surveyor->runs, run, 1);
    if (surveyor->runs->len >= surveyor->run_limit) {
        coarsen(surveyor->runs);
        surveyor->run_limit = MAX(surveyor->run_limit, 2 * surveyor->runs->len);
    }
}

static void end_block(struct surveyor *surveyor, struct folder *folder)
{
    struct run *run = &folder->run;
    struct range block = folder->block;
    if (block.start == block.end)
        return;
    if (run->count == 1 && block.start > run->offset)
        run->stride = block.start - run->offset;
    if (run->count && run->stride && run->length == block.end - block.start &&
        block.start == run->offset + run->count * run->stride) {
        run->count++;
        return;
    }
    add_run(surveyor, run);
    run->offset = block.start;
    run->length = block.end - block.start;
    run->stride = 0;
    run->count = 1;
}

static bool is_checked(struct surveyor *surveyor, const struct iotrail_name *path)
{
    const struct survey *survey = surveyor->survey;
    char **text = tally_find(&surveyor->paths, path->hash);
    if (!text) {
        text = tally_add(&surveyor->paths, path->hash);
        if ((survey->options->all_files || file_class_of(path->text) == FILE_DATA) &&
            (!survey->filter->paths || filter_selects_path(survey->filter, path->text)))
            *text = g_strdup(path->text);
    }
    return *text;
}

static void add_access(struct surveyor *surveyor, const struct iotrail_event *event,
                       const struct access *access)
{
    uint64_t key = event->path->hash + (access->levels << 1 | access->is_write);
    struct folder *folder = tally_find(&surveyor->folders, key);
    if (unlikely(!folder)) {
        folder = tally_add(&surveyor->folders, key);
        folder->is_checked = is_checked(surveyor, event->path);
        folder->run = (struct run){
            .file = event->path->hash,
            .actor = (uint32_t)surveyor->survey->actors.actor_of[event->process->index],
            .levels = (uint8_t)access->levels,
            .is_write = access->is_write,
        };
        surveyor->saw_mpiio |= access->levels != ON_BOTH;
    }
    struct range range = access->range;
    if (!folder->is_checked)
        return;
    surveyor->access_count++;
    if (!range.end) {
        folder->unknown++;
    } else if (range.start <= folder->block.end && range.end >= folder->block.start) {
        folder->block.start = MIN(folder->block.start, range.start);
        folder->block.end = MAX(folder->block.end, range.end);
    } else {
        end_block(surveyor, folder);
        folder->block = range;
    }
}

static void end_process(struct surveyor *surveyor)
{
    for (size_t i = 0; i < surveyor->folders.count; i++) {
        struct folder *folder = surveyor->folders.entries[i].value;
        end_block(surveyor, folder);
        add_run(surveyor, &folder->run);
        folder->run.length = 0;
        folder->run.count = folder->unknown;
        add_run(surveyor, &folder->run);
    }
    tally_clear(&surveyor->folders, NULL);
}

static void add_change(struct surveyor *surveyor, const struct iotrail_event *event)
{
    bool unlinks = event->function->op == IOTRAIL_OP_UNLINK;
    /* MPI_File_delete counts only where the unlink inside it is not recorded. */
    if (event->outcome != IOTRAIL_RETURNED || !event->path || (!unlinks && !event->new_path) ||
        (event->function->layer == IOTRAIL_LAYER_MPIIO && surveyor->reader.has_posix))
        return;
    struct name_change change = {
        .instant = instant_of(event),
        .name = event->path->hash,
        .new_name = unlinks ? 0 : event->new_path->hash,
        .keeps_name = !unlinks && event->function->op != IOTRAIL_OP_RENAME,
    };
    g_array_append_val(surveyor->changes, change);
}

static void add_bequest(struct surveyor *surveyor, const struct iotrail_event *open)
{
    if (open->outcome != IOTRAIL_RETURNED || !open->path || !is_checked(surveyor, open->path))
        return;
    struct name_change change = {instant_of(open), open->path->hash,
                                 bequeathed_name(open->path->hash, open->process), true, true};
    g_array_append_val(surveyor->changes, change);
}

static void note_layer(struct surveyor *surveyor, enum iotrail_layer layer)
{
    surveyor->saw_library_data |= layer > IOTRAIL_LAYER_STDIO;
    if (layer == IOTRAIL_LAYER_POSIX ||
        (layer == IOTRAIL_LAYER_MPIIO && !surveyor->reader.has_posix))
        surveyor->saw_places = true;
}

static void survey_process(void *state, struct iotrail_cursor *cursor)
{
    struct surveyor *surveyor = state;
    const struct iotrail_event *event = iotrail_next(cursor);
    if (event)
        access_reader_start(&surveyor->reader, event->process);
    for (; event; event = iotrail_next(cursor)) {
        const struct meaning *meaning = meaning_of(&surveyor->reader, event->function);
        struct access access;
        if (meaning->moves_data) {
            note_layer(surveyor, event->function->layer);
            if (access_read(&surveyor->reader, event, meaning, &access))
                add_access(surveyor, event, &access);
        } else if (meaning->names_file) {
            add_change(surveyor, event);
        } else if (meaning->new_fd >= 0 && event->function->op == IOTRAIL_OP_OPEN) {
            if (surveyor->survey->actors.is_parent[event->process->index])
                add_bequest(surveyor, event);
        } else if (meaning->communicates) {
            surveyor->saw_communication |= !(event->enclosing_layers & IO_LAYERS);
        }
    }
    end_process(surveyor);
}

static void *create_surveyor(void *context)
{
    const struct survey *survey = ((struct gathering *)context)->survey;
    struct surveyor *surveyor = g_new(struct surveyor, 1);
    *surveyor = (struct surveyor){
        .survey = survey,
        .reader = access_reader_for(survey->filter),
        .folders.value_size = sizeof(struct folder),
        .paths.value_size = sizeof(char *),
        .runs = g_array_new(false, false, sizeof(struct run)),
        .changes = g_array_new(false, false, sizeof(struct name_change)),
        .run_limit = MOST_RUNS / g_get_num_processors(),
    };
    return surveyor;
}

static void free_path(void *text)
{
    g_free(*(char **)text);
}

static void merge_surveyor(void *context, void *state)
{
    struct gathering *gathering = context;
    struct survey *survey = gathering->survey;
    struct surveyor *surveyor = state;
    g_array_append_vals(gathering->runs, surveyor->runs->data, surveyor->runs->len);
    g_array_append_vals(gathering->changes, surveyor->changes->data, surveyor->changes->len);
    for (size_t i = 0; i < surveyor->paths.count; i++) {
        struct tally_bucket path = surveyor->paths.entries[i];
        if (*(char **)path.value && !tally_find(&survey->paths, path.key))
            *(char **)tally_add(&survey->paths, path.key) = g_steal_pointer((char **)path.value);
    }
    survey->accesses += surveyor->access_count;
    survey->runs += surveyor->run_count;
    survey->saw_places |= surveyor->saw_places;
    survey->saw_library_data |= surveyor->saw_library_data;
    survey->saw_mpiio |= surveyor->saw_mpiio;
    survey->saw_communication |= surveyor->saw_communication;

    access_reader_clear(&surveyor->reader);
    tally_clear(&surveyor->paths, free_path);
    g_array_unref(surveyor->runs);
    g_array_unref(surveyor->changes);
    g_free(surveyor);
}

const char *survey_path(const struct survey *survey, uint64_t name)
{
    char **text = tally_find(&survey->paths, name);
    return text ? *text : NULL;
}

static int compare_groups(const void *a, const void *b, void *names)
{
    return COMPARE(names_group(names, ((const struct run *)a)->file),
                   names_group(names, ((const struct run *)b)->file));
}

static void count_unknown(struct survey *survey, const struct run *runs, size_t count,
                          enum level level)
{
    for (const struct run *run = runs; run < runs + count; run++) {
        if (run->length || !(run->levels & 1U << level))
            continue;
        survey->unknown[level] += (uint64_t)run->count;
        const char *path = survey_path(survey, run->file);
        if (!survey->unknown_path || g_strcmp0(path, survey->unknown_path) < 0)
            survey->unknown_path = path;
    }
}

static void examine_file(struct survey *survey, const struct run *runs, size_t count)
{
    struct contested_file file = {0};
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (runs_are_shared(runs, count, 1U << level))
            count_unknown(survey, runs, count, level);
        if (level == LEVEL_SYSTEM || survey->saw_mpiio)
            file.overlaps[level] = overlaps_of(runs, count, 1U << level);
        else if (file.overlaps[LEVEL_SYSTEM])
            file.overlaps[level] = g_array_ref(file.overlaps[LEVEL_SYSTEM]);
    }
    if (file.overlaps[LEVEL_SYSTEM] || file.overlaps[LEVEL_MPIIO])
        *(struct contested_file *)tally_add(&survey->contested,
                                            names_group(&survey->names, runs->file)) = file;
}

void survey_take(struct survey *survey)
{
    actors_init(&survey->actors, survey->trace);
    survey->paths.value_size = sizeof(char *);
    survey->contested.value_size = sizeof(struct contested_file);
    g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct run));
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct name_change));
    static const struct iotrail_reducer reducer = {create_surveyor, survey_process, merge_surveyor,
                                                   IOTRAIL_BY_PROCESS};
    iotrail_reduce(survey->trace, NULL, &reducer, &(struct gathering){survey, array, changes});
    names_init(&survey->names, changes);
    if (survey_is_too_long(survey, survey->runs))
        return;

    g_array_sort_with_data(array, compare_groups, &survey->names);
    const struct run *runs = (const void *)array->data;
    for (guint first = 0, next = 1; first < array->len; first = next++) {
        while (next < array->len && !compare_groups(&runs[first], &runs[next], &survey->names))
            next++;
        examine_file(survey, runs + first, next - first);
    }
}

static void clear_contested(void *value)
{
    struct contested_file *file = value;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        g_clear_pointer(&file->overlaps[level], g_array_unref);
}

void survey_clear(struct survey *survey)
{
    actors_clear(&survey->actors);
    names_clear(&survey->names);
    tally_clear(&survey->paths, free_path);
    tally_clear(&survey->contested, clear_contested);
}
