#include "reader/walker.h"

#include "reader/filter.h"
#include "reader/function.h"
#include "reader/name.h"
#include "reader/promises.h"

enum { PATH, NEW_PATH, OBJECT, NAMES_PER_EVENT };

/* The latest call at one depth. It outlives its batch and the names that it refers to, because the
 * calls inside it point to it, so it takes copies when those are about to go. */
struct frame {
    struct iotrail_event event; /* no function: it began in a chunk that was not read */
    struct name names[NAMES_PER_EVENT];
    struct record *record;
};

struct site {
    const struct function *function;
    const struct iotrail_site *site;
    bool selected;
};

struct walker {
    struct iotrail_trace *trace;
    const struct stream *stream;
    const struct iotrail_filter *filter;
    int64_t until_ns;
    size_t batch_bytes;

    struct decoder *decoder;
    const struct chunk *chunk; /* being decoded, or NULL */
    guint next_chunk, end_chunk;
    bool broken; /* notes and open calls have been missed */
    const struct record *record, *batch_end;
    uint64_t call;
    GHashTable *endings; /* of this chunk's calls */

    int tid;
    struct site *sites;
    size_t site_count;
    GHashTable *names; /* by slot */
    struct {
        unsigned slot;
        struct name *name;
    } recent_names[64];
    struct promises promises;
    struct frame **frames;
    unsigned frame_count, open_count;
};

static void name_free(void *name)
{
    name_clear(name);
    g_free(name);
}

struct walker *walker_new(struct iotrail_trace *trace, const struct stream *stream,
                          const struct iotrail_filter *filter, size_t batch_bytes)
{
    struct walker *walker = g_new(struct walker, 1);
    *walker = (struct walker){
        .trace = trace,
        .stream = stream,
        .filter = filter,
        .until_ns = filter->until_ns ? filter->until_ns : INT64_MAX,
        .batch_bytes = batch_bytes,
        .decoder = decoder_new(),
        .end_chunk = stream->chunks->len,
        .tid = stream->process->public.pid,
        .names = g_hash_table_new_full(NULL, NULL, NULL, name_free),
    };
    return walker;
}

void walker_narrow(struct walker *walker, guint first, guint end)
{
    walker->next_chunk = first;
    walker->end_chunk = MIN(end, walker->end_chunk);
}

void walker_free(struct walker *walker)
{
    for (unsigned depth = 0; depth < walker->frame_count; depth++) {
        for (int i = 0; i < NAMES_PER_EVENT; i++)
            name_clear(&walker->frames[depth]->names[i]);
        g_free(walker->frames[depth]->record);
        g_free(walker->frames[depth]);
    }
    g_free(walker->frames);
    g_free(walker->sites);
    g_hash_table_unref(walker->names);
    promises_clear(&walker->promises);
    g_clear_pointer(&walker->endings, g_hash_table_unref);
    decoder_free(walker->decoder);
    g_free(walker);
}

/* Frames */

static NEVER_INLINE void add_frames(struct walker *walker, unsigned count)
{
    walker->frames = g_renew(struct frame *, walker->frames, count);
    while (walker->frame_count < count)
        walker->frames[walker->frame_count++] = g_new0(struct frame, 1);
}

static struct frame *frame_at(struct walker *walker, unsigned depth)
{
    if (unlikely(depth >= walker->frame_count))
        add_frames(walker, depth + 1);
    return walker->frames[depth];
}

static struct record *keep_record(struct frame *frame, const struct record *record)
{
    if (record != frame->record) {
        g_free(frame->record);
        frame->record = g_memdup2(record, (size_t)record->size * 8);
    }
    return frame->record;
}

static void keep_name(struct frame *frame, const struct name *going)
{
    const struct iotrail_name **uses[NAMES_PER_EVENT] = {
        [PATH] = &frame->event.path,
        [NEW_PATH] = &frame->event.new_path,
        [OBJECT] = &frame->event.object,
    };
    for (int i = 0; i < NAMES_PER_EVENT; i++) {
        if (*uses[i] == &going->public) {
            name_copy(&frame->names[i], &going->public);
            *uses[i] = &frame->names[i].public;
        }
    }
}

/* Notes */

static struct name *name_in_slot(struct walker *walker, unsigned slot)
{
    __auto_type recent = &walker->recent_names[slot % COUNT_OF(walker->recent_names)];
    if (unlikely(recent->slot != slot)) {
        recent->slot = slot;
        recent->name = g_hash_table_lookup(walker->names, GUINT_TO_POINTER(slot));
    }
    return recent->name;
}

const struct iotrail_name *walker_name(struct walker *walker, unsigned slot)
{
    const struct name *name = slot ? name_in_slot(walker, slot) : NULL;
    return name && name->public.length ? &name->public : NULL;
}

static bool define_name(struct walker *walker, const struct record *note)
{
    if (!record_text(note, 0) || !note->file || note->word_count < 2)
        return false;
    struct name *name = name_in_slot(walker, note->file);
    if (!name) {
        name = g_new0(struct name, 1);
        g_hash_table_insert(walker->names, GUINT_TO_POINTER(note->file), name);
        walker->recent_names[note->file % COUNT_OF(walker->recent_names)].name = name;
    }
    for (unsigned depth = 0; depth < walker->open_count; depth++)
        keep_name(walker->frames[depth], name);
    const char *text =
        promised_text(&walker->promises, walker->stream, walker->next_chunk - 1, note);
    name_set(name, text, strlen(text));
    name->public.file_system = note->words[0];
    name->public.block_size = note->words[1];
    return true;
}

static bool define_site(struct walker *walker, const struct record *note)
{
    const struct blob *signature = record_text(note, 0);
    const struct blob *module = record_text(note, 1);
    const struct blob *build_id = record_text(note, 2);
    if (!signature || note->word_count < 2 || (uint64_t)note->words[0] >= MAX_SITES)
        return false;
    size_t number = (size_t)note->words[0];
    if (number >= walker->site_count) {
        walker->sites = g_renew(struct site, walker->sites, number + 1);
        while (walker->site_count <= number)
            walker->sites[walker->site_count++] = (struct site){0};
    }

    struct site *site = &walker->sites[number];
    *site = (struct site){.function = trace_function(walker->trace, blob_content(signature))};
    if (!site->function)
        return false;
    site->selected = filter_selects_function(walker->filter, &site->function->public);
    if (module)
        site->site = trace_site(walker->trace, (uint64_t)note->words[1], blob_content(module),
                                build_id ? input_of(blob_content(build_id), build_id->length)
                                         : (struct input){0});
    return true;
}

static NEVER_INLINE bool take_note(struct walker *walker, const struct record *note)
{
    if (note->site == NOTE_NAME)
        return define_name(walker, note);
    if (note->site == NOTE_SITE)
        return define_site(walker, note);
    if (note->site == NOTE_THREAD && note->word_count)
        walker->tid = (int)note->words[0];
    return true;
}

/* Chunks and batches */

static NEVER_INLINE void give_up_chunk(struct walker *walker)
{
    const struct iotrail_process *process = &walker->stream->process->public;
    const struct chunk_span *span = &walker->chunk->span;
    trace_report(walker->trace, "%" G_GUINT64_FORMAT " calls of pid %d on %s cannot be decoded",
                 span->first_call + span->calls - walker->call, process->pid, process->host);
    walker->chunk = NULL;
    walker->record = walker->batch_end = NULL;
    walker->broken = true;
    walker->open_count = 0;
}

static void start_chunk(struct walker *walker, const struct chunk *chunk)
{
    walker->chunk = chunk;
    walker->call = chunk->span.first_call;
    walker->broken |= chunk->after_gap;
    walker->trace->progress += chunk->span.calls;
    struct endings endings;
    if ((walker->broken && chunk->flags & CHUNK_CONTINUED) ||
        !decoder_start(walker->decoder, &chunk->span, chunk->columns, COLUMN_COUNT) ||
        !decoder_endings(walker->decoder, &endings)) {
        give_up_chunk(walker);
        return;
    }
    walker->broken = false;

    for (unsigned depth = 0; depth < endings.open_count; depth++) {
        struct iotrail_event *event = &frame_at(walker, depth)->event;
        uint64_t id = walker->stream->first_id + endings.open_calls[depth];
        if (depth >= walker->open_count || event->id != id) {
            *event = (struct iotrail_event){.id = id};
            walker->open_count = depth + 1;
        }
    }
    g_clear_pointer(&walker->endings, g_hash_table_unref);
    stream_gather_endings(&endings, chunk->span.first_call, UINT64_MAX, &walker->endings);
}

static bool can_be_skipped(const struct walker *walker, guint index)
{
    const GArray *chunks = walker->stream->chunks;
    const struct chunk *chunk = &g_array_index(chunks, struct chunk, index);
    const struct chunk *next = chunk + 1;
    bool has_next = index + 1 < chunks->len;
    if (has_next && next->flags & CHUNK_CONTINUED)
        return false;
    if (walker->filter->only_open && has_next && !next->after_gap && !(next->flags & CHUNK_NESTED))
        return true;
    return stream_time(walker->stream, chunk, chunk->span.last_tick) < walker->filter->since_ns;
}

static NEVER_INLINE bool next_batch(struct walker *walker)
{
    for (unsigned depth = 0; depth < walker->open_count; depth++) {
        struct frame *frame = walker->frames[depth];
        if (frame->event.function)
            frame->event.record = keep_record(frame, frame->event.record);
    }
    for (;;) {
        if (walker->chunk) {
            struct input batch = decoder_next(walker->decoder, walker->batch_bytes);
            walker->record = (const void *)batch.at;
            walker->batch_end = (const void *)batch.end;
            if (input_left(&batch))
                return true;
            trace_drop_pages(walker->trace, walker->chunk->file, walker->chunk->columns);
            if (decoder_failed(walker->decoder))
                give_up_chunk(walker);
            walker->chunk = NULL;
        }
        if (walker->next_chunk >= walker->end_chunk)
            return false;
        guint index = walker->next_chunk++;
        if (!can_be_skipped(walker, index))
            start_chunk(walker, &g_array_index(walker->stream->chunks, struct chunk, index));
    }
}

/* Events */

static const void *look_up(GHashTable *table, uint64_t call)
{
    return table ? g_hash_table_lookup(table, GSIZE_TO_POINTER(call)) : NULL;
}

/* A call that was encoded while it was open may have ended since. */
static NEVER_INLINE const struct record *with_ending(struct walker *walker, struct frame *frame,
                                                     const struct record *record)
{
    const struct ending *ending = look_up(walker->endings, walker->call);
    if (!ending)
        ending = look_up(walker->stream->late_endings, walker->call);
    if (!ending)
        return record;
    struct record *ended = keep_record(frame, record);
    ended->state = ending->state;
    ended->error = ending->error;
    ended->end = MAX(ending->tick, ended->start);
    memcpy(ended->words, ending->words,
           MIN(ended->word_count, ending->word_count) * sizeof(int64_t));
    return ended;
}

static NEVER_INLINE void amend(const struct walker *walker, struct iotrail_event *event)
{
    const struct amendment *amendment = look_up(walker->stream->amendments, walker->call);
    if (!amendment)
        return;
    event->bytes = amendment->failed ? IOTRAIL_NONE : MAX((int64_t)amendment->bytes, 0);
    event->error = (int)amendment->error;
    if (amendment->failed)
        event->outcome = IOTRAIL_FAILED;
}

/* An argument that is a path or a name is relative to the name in the record's slot. */
static const struct iotrail_name *resolve(struct name *joined, const struct iotrail_name *base,
                                          const struct blob *argument)
{
    if (!argument || !argument->length)
        return base;
    name_join(joined, base, blob_content(argument), argument->length);
    return &joined->public;
}

static NEVER_INLINE void resolve_arguments(struct frame *frame, const struct function *function,
                                           const struct record *record)
{
    struct iotrail_event *event = &frame->event;
    event->path =
        resolve(&frame->names[PATH], event->path, record_text(record, function->path_blob));
    if (function->new_path_blob >= 0) {
        event->new_path = resolve(&frame->names[NEW_PATH], event->object,
                                  record_text(record, function->new_path_blob));
        event->object = NULL;
    }
    event->object =
        resolve(&frame->names[OBJECT], event->object, record_text(record, function->object_blob));
}

static int64_t size_in(const struct record *record, int word)
{
    return (unsigned)word < record->word_count && record->words[word] >= 0 ? record->words[word]
                                                                           : IOTRAIL_NONE;
}

static void nest(struct iotrail_event *event, const struct iotrail_event *parent, bool is_twin)
{
    event->parent_id = parent->id;
    if (!parent->function)
        return;
    event->parent = parent;
    event->depth = parent->depth + 1;
    event->enclosing_layers = parent->enclosing_layers | 1U << parent->function->layer;
    if (is_twin) {
        event->parent = parent->parent;
        event->parent_id = parent->parent_id;
        event->depth = parent->depth;
        event->start_ns = parent->start_ns;
        event->end_ns = parent->end_ns;
    }
}

static struct iotrail_event *make_event(struct walker *walker, const struct site *site,
                                        const struct record *record)
{
    const struct function *function = site->function;
    const struct stream *stream = walker->stream;
    unsigned depth = MIN(record->depth, walker->open_count);
    struct frame *frame = frame_at(walker, depth);
    walker->open_count = depth + 1;
    if (unlikely(record->state == CALL_OPEN))
        record = with_ending(walker, frame, record);

    bool ended = record_has_end(record);
    bool moved = record->state == CALL_RETURNED || (ended && !function->bytes_are_requested);
    struct iotrail_event *event = &frame->event;
    event->process = &stream->process->public;
    event->function = &function->public;
    event->site = site->site;
    event->path = walker_name(walker, record->file);
    event->object = walker_name(walker, record->object);
    event->new_path = NULL;
    event->parent = NULL;
    event->id = stream->first_id + walker->call;
    event->parent_id = 0;
    event->start_ns = stream_time(stream, walker->chunk, record->start);
    event->end_ns = ended ? stream_time(stream, walker->chunk, record->end) : IOTRAIL_NONE;
    event->offset = size_in(record, function->offset_word);
    event->bytes = moved ? size_in(record, function->bytes_word) : IOTRAIL_NONE;
    event->ret = ended && record->word_count ? record->words[0] : IOTRAIL_NONE;
    event->stream = stream->first_id;
    event->tid = walker->tid;
    event->depth = (int)depth;
    event->error = record->error;
    event->outcome = (enum iotrail_outcome)record->state;
    event->enclosing_layers = 0;
    event->record = record;

    if (depth)
        nest(event, &walker->frames[depth - 1]->event, function->is_twin);
    if (record->blob_count)
        resolve_arguments(frame, function, record);
    if (unlikely(stream->amendments))
        amend(walker, event);
    if (unlikely(record->state == CALL_OPEN) && event->process->ending == IOTRAIL_ENDING_REPLACED)
        event->outcome = IOTRAIL_ABANDONED;
    walker->call++;
    return event;
}

static bool path_is_selected(const struct walker *walker, const struct iotrail_name *path)
{
    struct name *name = (struct name *)path;
    if (name && !name->selected)
        name->selected = filter_selects_path(walker->filter, path->text) ? 1 : -1;
    return name && name->selected > 0;
}

const struct iotrail_event *walker_next(struct walker *walker)
{
    while (likely(walker->record != walker->batch_end) || next_batch(walker)) {
        const struct record *record = walker->record;
        walker->record = record_after(record);
        if (unlikely(!record_is_call(record))) {
            if (!take_note(walker, record))
                give_up_chunk(walker);
            continue;
        }
        if (unlikely(record->site >= walker->site_count || !walker->sites[record->site].function)) {
            give_up_chunk(walker);
            continue;
        }

        const struct site *site = &walker->sites[record->site];
        const struct iotrail_event *event = make_event(walker, site, record);
        if (unlikely(event->start_ns >= walker->until_ns))
            return NULL;
        if (site->selected && event->start_ns >= walker->filter->since_ns &&
            (!walker->filter->only_open || event->outcome == IOTRAIL_OPEN) &&
            (!walker->filter->paths || path_is_selected(walker, event->path) ||
             path_is_selected(walker, event->new_path)))
            return event;
    }
    return NULL;
}
