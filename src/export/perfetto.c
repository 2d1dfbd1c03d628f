/* Perfetto's own format: a track for each thread, and a slice with arguments for each call. */
#include "export/arguments.h"
#include "export/exporter.h"
#include "export/protobuf.h"
#include "model/sites.h"
#include "model/slices.h"
#include "model/tally.h"

#include <errno.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Field numbers, from Perfetto's trace_packet.proto and the files that it imports. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
};
enum { STATE_CLEARED = 1, DEFAULTS_EVENT = 11 };
enum { TRACK_ID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD, TRACK_PARENT };
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum { EVENT_CATEGORY = 3, EVENT_ARGUMENT = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11 };
enum { SLICE_BEGIN = 1, SLICE_END = 2 };
enum { ARGUMENT_NAME = 1, ARGUMENT_NUMBER = 4, ARGUMENT_TEXT = 17 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_ARGUMENT = 3, INTERNED_TEXT = 29 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };

enum { MAX_INTERNED = 1 << 16, PID_BITS = 22 };

struct perfetto {
    struct output file;
    struct output packet, interned, scratch;
    struct tally strings; /* to their ids */
    struct tally tracks;  /* the processes and threads that have one */
    uint64_t track;
    struct argument_printer *arguments;
    struct site_resolver *sites;
};

static size_t begin_packet(struct perfetto *perfetto, unsigned field)
{
    perfetto->packet.at = perfetto->packet.start;
    proto_number(&perfetto->packet, PACKET_SEQUENCE, 1);
    return proto_open(&perfetto->packet, field);
}

static void end_packet(struct perfetto *perfetto)
{
    struct output *packet = &perfetto->packet;
    struct output *interned = &perfetto->interned;
    if (interned->at != interned->start)
        proto_bytes(packet, PACKET_INTERNED, interned->start,
                    (size_t)(interned->at - interned->start));
    interned->at = interned->start;
    proto_bytes(&perfetto->file, TRACE_PACKET, packet->start, (size_t)(packet->at - packet->start));
}

/* `key` stands for the text: its hash, or its address if that lasts. */
static uint64_t intern(struct perfetto *perfetto, unsigned kind, uint64_t key, const char *text)
{
    uint64_t *id = tally_at(&perfetto->strings, key + ((uint64_t)kind << 56));
    if (unlikely(!*id)) {
        *id = perfetto->strings.count;
        size_t entry = proto_open(&perfetto->interned, kind);
        proto_number(&perfetto->interned, ENTRY_ID, *id);
        proto_string(&perfetto->interned, ENTRY_TEXT, text);
        proto_close(&perfetto->interned, entry);
    }
    return *id;
}

static uint64_t intern_lasting(struct perfetto *perfetto, unsigned kind, const char *text)
{
    return intern(perfetto, kind, (uintptr_t)text, text);
}

static uint64_t intern_text(struct perfetto *perfetto, const char *text, size_t length)
{
    return intern(perfetto, INTERNED_TEXT, XXH3_64bits(text, length), text);
}

/* Forgets the interned strings, and makes the current track the default. */
static void reset_state(struct perfetto *perfetto)
{
    struct output *packet = &perfetto->packet;
    tally_clear(&perfetto->strings, NULL);
    size_t defaults = begin_packet(perfetto, PACKET_DEFAULTS);
    size_t event = proto_open(packet, DEFAULTS_EVENT);
    proto_number(packet, EVENT_TRACK, perfetto->track);
    proto_close(packet, event);
    proto_close(packet, defaults);
    proto_number(packet, PACKET_FLAGS, STATE_CLEARED);
    end_packet(perfetto);
}

/* Perfetto knows one host, so the ids of the others are moved out of its range. */
static uint64_t unique_id(const struct iotrail_process *process, int id)
{
    return ((uint64_t)process->host_index << PID_BITS ^ (uint32_t)id) & INT32_MAX;
}

static uint64_t describe_process(struct perfetto *perfetto, const struct iotrail_process *process)
{
    uint64_t id = key_with(0, process->index);
    if (tally_find(&perfetto->tracks, id))
        return id;
    tally_add(&perfetto->tracks, id);
    const char *program = iotrail_process_fact(process, "exe");
    g_autofree char *base = g_path_get_basename(program ? program : "process");
    g_autofree char *name = process->rank < 0 ? g_strdup_printf("%s on %s", base, process->host)
                                              : g_strdup_printf("rank %d: %s on %s", process->rank,
                                                                base, process->host);

    struct output *packet = &perfetto->packet;
    size_t track = begin_packet(perfetto, PACKET_TRACK);
    proto_number(packet, TRACK_ID, id);
    size_t owner = proto_open(packet, TRACK_PROCESS);
    proto_number(packet, OWNER_PID, unique_id(process, process->pid));
    proto_string(packet, PROCESS_NAME, name);
    proto_close(packet, owner);
    proto_close(packet, track);
    end_packet(perfetto);
    return id;
}

static void begin_thread(void *context, const struct iotrail_event *event)
{
    struct perfetto *perfetto = context;
    struct output *packet = &perfetto->packet;
    const struct iotrail_process *process = event->process;
    uint64_t parent = describe_process(perfetto, process);
    uint64_t thread = key_with(parent, (uint64_t)event->tid);
    g_autofree char *name = g_strdup_printf("thread %d", event->tid);

    size_t track = begin_packet(perfetto, PACKET_TRACK);
    proto_number(packet, TRACK_ID, perfetto->track = key_with(thread, event->id));
    /* A thread's second stream overlaps its first, and so needs a track beside it. */
    if (tally_find(&perfetto->tracks, thread)) {
        proto_number(packet, TRACK_PARENT, parent);
        proto_string(packet, TRACK_NAME, name);
    } else {
        tally_add(&perfetto->tracks, thread);
        size_t owner = proto_open(packet, TRACK_THREAD);
        proto_number(packet, OWNER_PID, unique_id(process, process->pid));
        proto_number(packet, THREAD_TID, unique_id(process, event->tid));
        proto_string(packet, THREAD_NAME, event->tid == process->pid ? "main" : name);
        proto_close(packet, owner);
    }
    proto_close(packet, track);
    end_packet(perfetto);
    reset_state(perfetto);
}

static void annotate(struct perfetto *perfetto, const char *name, unsigned field, uint64_t value)
{
    size_t argument = proto_open(&perfetto->packet, EVENT_ARGUMENT);
    proto_number(&perfetto->packet, ARGUMENT_NAME,
                 intern_lasting(perfetto, INTERNED_ARGUMENT, name));
    proto_number(&perfetto->packet, field, value);
    proto_close(&perfetto->packet, argument);
}

static void annotate_number(struct perfetto *perfetto, const char *name, int64_t number)
{
    if (number != IOTRAIL_NONE)
        annotate(perfetto, name, ARGUMENT_NUMBER, (uint64_t)number);
}

static void annotate_name(struct perfetto *perfetto, const char *label,
                          const struct iotrail_name *name)
{
    if (name)
        annotate(perfetto, label, ARGUMENT_TEXT,
                 intern(perfetto, INTERNED_TEXT, name->hash, name->text));
}

static void annotate_argument(struct perfetto *perfetto, const struct iotrail_event *event,
                              int index)
{
    const struct iotrail_parameter *parameter = &event->function->parameters[index];
    struct iotrail_value value = iotrail_event_value(event, index);
    if (value.kind == IOTRAIL_NUMBER && strcmp(parameter->type, "int") == 0) {
        annotate_number(perfetto, parameter->name, value.number);
    } else if (value.kind == IOTRAIL_TEXT) {
        annotate(perfetto, parameter->name, ARGUMENT_TEXT,
                 intern_text(perfetto, value.text, value.length));
    } else if (value.kind != IOTRAIL_NULL) {
        struct output *text = &perfetto->scratch;
        text->at = text->start;
        put_argument(text, perfetto->arguments, event, index);
        put_char(text, '\0');
        annotate(perfetto, parameter->name, ARGUMENT_TEXT,
                 intern_text(perfetto, text->start, (size_t)(text->at - text->start) - 1));
    }
}

static bool begin_slice(void *context, const struct iotrail_event *event, struct slice *slice)
{
    struct perfetto *perfetto = context;
    struct output *packet = &perfetto->packet;
    const struct iotrail_function *function = event->function;
    if (perfetto->strings.count > MAX_INTERNED)
        reset_state(perfetto);

    size_t opened = begin_packet(perfetto, PACKET_EVENT);
    proto_number(packet, EVENT_TYPE, SLICE_BEGIN);
    proto_number(packet, EVENT_CATEGORY,
                 intern_lasting(perfetto, INTERNED_CATEGORY, function->layer_name));
    proto_number(packet, EVENT_NAME,
                 function->layer == IOTRAIL_LAYER_USER && event->object
                     ? intern(perfetto, INTERNED_NAME, event->object->hash, event->object->text)
                     : intern_lasting(perfetto, INTERNED_NAME, function->name));
    for (size_t i = 0; i < function->parameter_count; i++)
        if (*function->parameters[i].name)
            annotate_argument(perfetto, event, (int)i);
    /* The prefix keeps these apart from arguments of the same name. */
    annotate_name(perfetto, "io_path", event->path);
    annotate_name(perfetto, "io_object", event->object);
    annotate_number(perfetto, "io_offset", event->offset);
    annotate_number(perfetto, "io_bytes", event->bytes);
    if (event->outcome == IOTRAIL_FAILED)
        annotate_number(perfetto, "io_errno", event->error);
    if (event->site)
        annotate(perfetto, "io_site", ARGUMENT_TEXT,
                 intern_lasting(perfetto, INTERNED_TEXT,
                                site_resolve(perfetto->sites, event->site)->text));
    proto_close(packet, opened);
    proto_number(packet, PACKET_TIME, (uint64_t)slice->begin_ns);
    end_packet(perfetto);
    return !perfetto->file.error;
}

/* Perfetto shows a slice without an end as one that did not end. */
static void end_slice(void *context, const struct slice *slice)
{
    struct perfetto *perfetto = context;
    if (!slice->has_ended)
        return;
    size_t opened = begin_packet(perfetto, PACKET_EVENT);
    proto_number(&perfetto->packet, EVENT_TYPE, SLICE_END);
    proto_close(&perfetto->packet, opened);
    proto_number(&perfetto->packet, PACKET_TIME, (uint64_t)slice->end_ns);
    end_packet(perfetto);
}

static char *write_perfetto(const struct export_job *job)
{
    static const struct slice_visitor visitor = {begin_thread, begin_slice, end_slice};
    FILE *file = fopen(job->path, "wb");
    if (!file)
        return g_strdup(g_strerror(errno));
    struct perfetto perfetto = {
        .file = output_to(file),
        .strings = {.value_size = sizeof(uint64_t)},
        .arguments = argument_printer_new(NOTATION_TEXT),
        .sites = site_resolver_new(),
    };
    reset_state(&perfetto);
    visit_slices(job->trace, job->filter, &visitor, &perfetto);

    int error = output_close(&perfetto.file);
    if (fclose(file) != 0 && !error)
        error = errno;
    output_close(&perfetto.packet);
    output_close(&perfetto.interned);
    output_close(&perfetto.scratch);
    tally_clear(&perfetto.strings, NULL);
    tally_clear(&perfetto.tracks, NULL);
    argument_printer_free(perfetto.arguments);
    site_resolver_free(perfetto.sites);
    return error ? g_strdup(g_strerror(error)) : NULL;
}

const struct exporter perfetto_exporter = {.name = "perfetto", .write = write_perfetto};
