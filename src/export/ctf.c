/* CTF 1.8, in few stream files however many ranks there are. CTF has no null, so an event's class
 * says which fields it has, and how long its lists are. */
#include "export/arguments.h"
#include "export/ctf_metadata.h"
#include "export/exporter.h"
#include "model/sites.h"
#include "model/tally.h"

#include <errno.h>

enum {
    DEFAULT_STREAMS = 32,
    PACKET_BYTES = 256 << 10,
    ALL_PACKET_BYTES = 256 << 20,
    MAX_FIELDS = 300
};

struct stream_file {
    struct output packet;
    uint64_t first_time, last_time;
};

struct ctf {
    const char *directory;
    size_t file_count, packet_bytes;
    struct stream_file *files;
    struct output metadata;
    struct tally classes;
    struct tally contexts; /* of imported functions: which parameters were in one */
    struct argument_printer *arguments;
    struct site_resolver *sites;
    int error;

    size_t field_count;
    uint64_t shape;
    struct ctf_field fields[MAX_FIELDS];
    struct output decoded[MAX_FIELDS];
};

static void append(struct ctf *ctf, const char *name, struct output *content)
{
    g_autofree char *path = g_build_filename(ctf->directory, name, NULL);
    size_t length = (size_t)(content->at - content->start);
    FILE *file = fopen(path, "ab");
    if ((!file || fwrite(content->start, 1, length, file) != length) && !ctf->error)
        ctf->error = errno;
    if (file && fclose(file) != 0 && !ctf->error)
        ctf->error = errno;
    content->at = content->start;
}

static void end_packet(struct ctf *ctf, size_t index)
{
    struct stream_file *file = &ctf->files[index];
    uint64_t bits = 8 * (uint64_t)(file->packet.at - file->packet.start);
    if (!bits)
        return;
    struct ctf_packet_head head = {CTF_MAGIC, file->first_time, file->last_time, bits, bits};
    memcpy(file->packet.start, &head, sizeof head);
    g_autofree char *name = g_strdup_printf("stream_%zu", index);
    append(ctf, name, &file->packet);
}

/* Fields */

static void add(struct ctf *ctf, struct ctf_field field)
{
    uint64_t length = field.value.kind == IOTRAIL_LIST ? field.value.length : 0;
    ctf->shape = key_with(ctf->shape, length << 2 | field.value.kind);
    if (field.value.kind != IOTRAIL_NULL)
        ctf->fields[ctf->field_count++] = field;
}

static struct iotrail_value number_value(int64_t number)
{
    return (struct iotrail_value){number == IOTRAIL_NONE ? IOTRAIL_NULL : IOTRAIL_NUMBER,
                                  .number = number};
}

static struct iotrail_value text_value(const char *text)
{
    return (struct iotrail_value){text ? IOTRAIL_TEXT : IOTRAIL_NULL, .text = text};
}

static void add_own(struct ctf *ctf, const char *name, struct iotrail_value value)
{
    add(ctf, (struct ctf_field){.name = name, .type = "int", .value = value});
}

static void add_context(struct ctf *ctf, const char *name, struct iotrail_value value)
{
    add(ctf, (struct ctf_field){.name = name, .type = "int", .is_context = true, .value = value});
}

static void add_rank(struct ctf *ctf, const struct iotrail_process *process)
{
    add_context(ctf, "rank", number_value(process->rank < 0 ? IOTRAIL_NONE : process->rank));
}

/* Flags and constants are given by name. */
static void add_argument(struct ctf *ctf, const struct iotrail_event *event, int index)
{
    const struct iotrail_parameter *parameter = &event->function->parameters[index];
    struct iotrail_value value = iotrail_event_value(event, index);
    if (value.kind == IOTRAIL_NUMBER && argument_is_named(ctf->arguments, event->function, index)) {
        struct output *text = &ctf->decoded[index];
        text->at = text->start;
        put_argument(text, ctf->arguments, event, index);
        put_char(text, '\0');
        value = text_value(text->start);
    }
    add(ctf, (struct ctf_field){"args", parameter->name, parameter->type, .value = value});
}

static void gather_call(struct ctf *ctf, const struct iotrail_event *event)
{
    const struct iotrail_process *process = event->process;
    bool is_timed = event->end_ns != IOTRAIL_NONE && !process->lacks_durations;
    add_context(ctf, "host", text_value(process->host));
    add_context(ctf, "pid", number_value(process->pid));
    add_context(ctf, "tid", number_value(event->tid));
    add_rank(ctf, process);
    add_own(ctf, "layer", text_value(event->function->layer_name));
    add_own(ctf, "op", text_value(event->function->op_name));
    add_own(ctf, "duration_ns",
            number_value(is_timed ? event->end_ns - event->start_ns : IOTRAIL_NONE));
    add_own(ctf, "path", text_value(event->path ? event->path->text : NULL));
    add_own(ctf, "object", text_value(event->object ? event->object->text : NULL));
    add_own(ctf, "offset", number_value(event->offset));
    add_own(ctf, "bytes", number_value(event->bytes));
    add_own(ctf, "failed", number_value(event->outcome == IOTRAIL_FAILED));
    add_own(ctf, "ret", number_value(event->ret));
    add_own(ctf, "errno", number_value(event->error ? event->error : IOTRAIL_NONE));
    add_own(ctf, "depth", number_value(event->depth));
    add_own(ctf, "id", number_value((int64_t)event->id));
    add_own(ctf, "parent",
            number_value(event->parent_id ? (int64_t)event->parent_id : IOTRAIL_NONE));
    add_own(ctf, "site",
            text_value(event->site ? site_resolve(ctf->sites, event->site)->text : NULL));
    for (size_t i = 1; i < event->function->parameter_count; i++)
        if (*event->function->parameters[i].name)
            add_argument(ctf, event, (int)i);
}

struct imported_layout {
    bool has_rank;
    size_t context_end;
};

/* An event that came from CTF goes back as it was, with the packet's context as its own. */
static void gather_imported(struct ctf *ctf, const struct iotrail_event *event)
{
    const struct iotrail_function *function = event->function;
    struct imported_layout *layout = tally_at(&ctf->contexts, function->index);
    if (!layout->context_end) {
        layout->has_rank = iotrail_function_role(function, "rank") >= 0;
        layout->context_end = (size_t)MAX(iotrail_function_role(function, "payload"), 0);
        if (!layout->context_end)
            layout->context_end = function->parameter_count + 1;
    }
    if (!layout->has_rank)
        add_rank(ctf, event->process);
    for (size_t i = 1; i < function->parameter_count; i++) {
        const struct iotrail_parameter *parameter = &function->parameters[i];
        struct iotrail_value value = iotrail_event_value(event, (int)i);
        /* No number was null there, so that pattern of bits is a value. */
        if (value.kind == IOTRAIL_NULL && !g_str_has_suffix(parameter->type, "[]"))
            value.kind = IOTRAIL_NUMBER;
        add(ctf, (struct ctf_field){NULL, parameter->name, parameter->type, i < layout->context_end,
                                    value});
    }
}

static void put_event(struct ctf *ctf, const struct iotrail_event *event, size_t index)
{
    ctf->field_count = 0;
    ctf->shape = event->function->index;
    (event->function->layer == IOTRAIL_LAYER_CTF ? gather_imported : gather_call)(ctf, event);
    uint32_t *class = tally_find(&ctf->classes, ctf->shape);
    if (unlikely(!class)) {
        class = tally_add(&ctf->classes, ctf->shape);
        *class = (uint32_t)ctf->classes.count - 1;
        put_ctf_event_class(&ctf->metadata, *class, event->function->name, ctf->fields,
                            ctf->field_count);
    }

    struct stream_file *file = &ctf->files[index];
    struct output *packet = &file->packet;
    file->last_time = MAX(file->last_time, (uint64_t)MAX(event->start_ns, 0));
    if (packet->at == packet->start) {
        file->first_time = file->last_time;
        put_spaces(packet, sizeof(struct ctf_packet_head));
    }
    put_bytes(packet, (const char *)&(struct ctf_event_head){*class, file->last_time},
              sizeof(struct ctf_event_head));
    for (size_t i = 0; i < ctf->field_count; i++) {
        const struct iotrail_value *value = &ctf->fields[i].value;
        if (value->kind == IOTRAIL_NUMBER)
            put_bytes(packet, (const char *)&value->number, sizeof value->number);
        else if (value->kind == IOTRAIL_LIST)
            put_bytes(packet, (const char *)value->list, value->length * sizeof *value->list);
        else
            put_bytes(packet, value->text, strlen(value->text) + 1);
    }
    if ((size_t)(packet->at - packet->start) >= ctf->packet_bytes)
        end_packet(ctf, index);
}

static char *write_ctf(const struct export_job *job)
{
    const struct iotrail_overview *overview = iotrail_overview(job->trace);
    g_autofree struct ctf *ctf = g_new0(struct ctf, 1);
    ctf->directory = job->path;
    ctf->file_count =
        CLAMP(overview->process_count, 1, job->max_streams ? job->max_streams : DEFAULT_STREAMS);
    ctf->packet_bytes = MIN(PACKET_BYTES, ALL_PACKET_BYTES / 2 / ctf->file_count);
    ctf->files = g_new0(struct stream_file, ctf->file_count);
    ctf->classes.value_size = sizeof(uint32_t);
    ctf->contexts.value_size = sizeof(struct imported_layout);
    ctf->arguments = argument_printer_new(NOTATION_TEXT);
    ctf->sites = site_resolver_new();
    put_ctf_preamble(&ctf->metadata, overview->start_unix_ns);

    struct iotrail_cursor *cursor = iotrail_read(job->trace, job->filter);
    for (const struct iotrail_event *event; !ctf->error && (event = iotrail_next(cursor));) {
        const struct iotrail_process *process = event->process;
        put_event(ctf, event,
                  (process->rank < 0 ? process->index : (size_t)process->rank) % ctf->file_count);
    }
    iotrail_cursor_close(cursor);

    for (size_t i = 0; i < ctf->file_count; i++) {
        end_packet(ctf, i);
        output_close(&ctf->files[i].packet);
    }
    append(ctf, "metadata", &ctf->metadata);
    for (size_t i = 0; i < MAX_FIELDS; i++)
        output_close(&ctf->decoded[i]);
    output_close(&ctf->metadata);
    tally_clear(&ctf->classes, NULL);
    tally_clear(&ctf->contexts, NULL);
    argument_printer_free(ctf->arguments);
    site_resolver_free(ctf->sites);
    g_free(ctf->files);
    return ctf->error ? g_strdup(g_strerror(ctf->error)) : NULL;
}

const struct exporter ctf_exporter = {.name = "ctf", .writes_directory = true, .write = write_ctf};
