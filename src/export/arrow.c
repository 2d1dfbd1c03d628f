#include "base/glob.h"
#include "base/list.h"
#include "export/arrow_column.h"
#include "export/arrow_stream.h"
#include "model/arguments.h"
#include "model/shown.h"
#include "reader/cursor.h"

/* A batch ends early so that its offsets stay far below 2 GiB. */
enum { MAX_ARGUMENT_BYTES = 64 << 20 };

/* Each column's name, its type, and how a row is set. */
#define COLUMNS(X) \
    X(host, ARROW_CATEGORY, LASTING_TEXT(event->process->host)) \
    X(pid, ARROW_INT32, NUMBER(shown_pid(event->process))) \
    X(tid, ARROW_INT32, NUMBER(shown_tid(event))) \
    X(rank, ARROW_INT32, NUMBER(shown_rank(event->process))) \
    X(start_ns, ARROW_INT64, NUMBER(iotrail_shown_start(event))) \
    X(end_ns, ARROW_INT64, NUMBER(iotrail_shown_end(event))) \
    X(layer, ARROW_CATEGORY, LASTING_TEXT(event->function->layer_name)) \
    X(func, ARROW_CATEGORY, LASTING_TEXT(event->function->name)) \
    X(op, ARROW_CATEGORY, LASTING_TEXT(event->function->op_name)) \
    X(path, ARROW_CATEGORY, set_name(column, row, event->path)) \
    X(object, ARROW_CATEGORY, set_name(column, row, event->object)) \
    X(offset, ARROW_INT64, NUMBER(event->offset)) \
    X(bytes, ARROW_INT64, NUMBER(event->bytes)) \
    X(failed, ARROW_BOOL, arrow_set_bool(column, row, event->outcome == IOTRAIL_FAILED)) \
    X(ret, ARROW_INT64, NUMBER(event->ret)) \
    X(errno, ARROW_INT32, NUMBER(shown_errno(event))) \
    X(depth, ARROW_INT32, NUMBER(event->depth)) \
    X(id, ARROW_INT64, NUMBER((int64_t)event->id)) \
    X(parent, ARROW_INT64, NUMBER(shown_parent(event))) \
    X(site, ARROW_CATEGORY, set_site(table, column, row, event->site)) \
    X(args, ARROW_TEXT, set_arguments(table, column, row, event))

#define AS_INDEX(name, type, set) FIELD_##name,
enum field { COLUMNS(AS_INDEX) FIELD_COUNT };

#define AS_DESCRIPTION(name, type, set) {#name, type},
static const struct {
    const char *name;
    enum arrow_type type;
} fields[] = {COLUMNS(AS_DESCRIPTION)};

struct event_table {
    struct iotrail_trace *trace;
    struct iotrail_filter filter;
    struct iotrail_cursor *cursor;
    struct argument_printer *arguments;
    struct site_resolver *sites, *own_sites;
    size_t batch_rows;
    unsigned chosen; /* a bit for each field */
    size_t count;
    enum field order[FIELD_COUNT];
    struct arrow_column columns[FIELD_COUNT];
};

ALWAYS_INLINE void set_category(struct arrow_column *column, size_t row, uint64_t key,
                                const char *text)
{
    int32_t index = arrow_find_category(column, key);
    ((int32_t *)column->values)[row] =
        likely(index >= 0) ? index : arrow_add_category(column, key, text);
}

ALWAYS_INLINE void set_name(struct arrow_column *column, size_t row,
                            const struct iotrail_name *name)
{
    if (name)
        set_category(column, row, name->hash, name->text);
    else
        arrow_set_number(column, ARROW_INT32, row, IOTRAIL_NONE);
}

ALWAYS_INLINE void set_site(struct event_table *table, struct arrow_column *column, size_t row,
                            const struct iotrail_site *site)
{
    int64_t index = site ? arrow_find_category(column, (uintptr_t)site) : IOTRAIL_NONE;
    if (unlikely(index == -1))
        index = arrow_add_category(column, (uintptr_t)site, site_resolve(table->sites, site)->text);
    arrow_set_number(column, ARROW_INT32, row, index);
}

static void set_arguments(struct event_table *table, struct arrow_column *column, size_t row,
                          const struct iotrail_event *event)
{
    put_arguments(&column->text, table->arguments, event);
    arrow_end_text(column, row);
}

#define NUMBER(value) arrow_set_number(column, type, row, value)
#define LASTING_TEXT(text) set_category(column, row, (uintptr_t)(text), text)
#define AS_STATEMENT(name, column_type, set) \
    if (table->chosen & 1U << FIELD_##name) { \
        struct arrow_column *column = &table->columns[FIELD_##name]; \
        __attribute__((unused)) const enum arrow_type type = column_type; \
        set; \
    }

static void set_row(struct event_table *table, size_t row, const struct iotrail_event *event)
{
    COLUMNS(AS_STATEMENT)
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct event_table *table = stream->private_data;
    const struct iotrail_event *event = iotrail_next(table->cursor);
    *array = (struct ArrowArray){0};
    if (!event)
        return 0;

    size_t room = CLAMP(iotrail_overview(table->trace)->calls, 1, table->batch_rows);
    for (size_t i = 0; i < table->count; i++)
        arrow_column_start(&table->columns[table->order[i]], fields[table->order[i]].type, room, i);
    const struct output *arguments = &table->columns[FIELD_args].text;
    size_t rows = 0;
    do
        set_row(table, rows++, event);
    while (rows < room && arguments->at - arguments->start < MAX_ARGUMENT_BYTES &&
           (event = iotrail_next(table->cursor)));

    arrow_table_array(array, (int64_t)rows, table->count);
    for (size_t i = 0; i < table->count; i++)
        arrow_column_finish(&table->columns[table->order[i]], (int64_t)rows, array->children[i]);
    return 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const struct event_table *table = stream->private_data;
    arrow_table_schema(schema, table->count);
    for (size_t i = 0; i < table->count; i++)
        arrow_column_schema(schema->children[i], fields[table->order[i]].name,
                            fields[table->order[i]].type);
    return 0;
}

/* What cannot be read is one of the trace's problems, and no error. */
static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

static void release(struct ArrowArrayStream *stream)
{
    struct event_table *table = stream->private_data;
    iotrail_cursor_close(table->cursor);
    argument_printer_free(table->arguments);
    g_clear_pointer(&table->own_sites, site_resolver_free);
    iotrail_close(table->trace);
    g_free((char *)table->filter.layers);
    g_free((char *)table->filter.ops);
    g_free((char *)table->filter.functions);
    g_free((char *)table->filter.ranks);
    g_strfreev((char **)table->filter.paths);
    g_free(table);
    stream->release = NULL;
}

static void choose(struct event_table *table, enum field field)
{
    if (!(table->chosen & 1U << field))
        table->order[table->count++] = field;
    table->chosen |= 1U << field;
}

static char *choose_columns(struct event_table *table, const char *columns)
{
    for (enum field field = 0; !columns && field < FIELD_args; field++)
        choose(table, field);
    const char *pattern;
    size_t length;
    while (columns && list_next(&columns, ',', &pattern, &length)) {
        bool is_known = false;
        for (enum field field = 0; field < FIELD_COUNT; field++) {
            if (glob_matches(pattern, length, fields[field].name)) {
                choose(table, field);
                is_known = true;
            }
        }
#define AS_WORD(name, type, set) " " #name
        if (!is_known)
            return g_strdup_printf("there is no column '%.*s'; choose from" COLUMNS(AS_WORD),
                                   (int)length, pattern);
    }
    return NULL;
}

static struct ArrowArrayStream start_stream(struct event_table *table, struct iotrail_trace *trace)
{
    table->trace = iotrail_retain(trace);
    table->arguments = argument_printer_new(NOTATION_JSON);
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, table};
}

void arrow_stream_of(struct iotrail_trace *trace, struct iotrail_cursor *cursor,
                     struct site_resolver *sites, size_t rows, struct ArrowArrayStream *stream)
{
    struct event_table *table = g_new(struct event_table, 1);
    *table = (struct event_table){.cursor = cursor, .sites = sites, .batch_rows = rows};
    for (enum field field = 0; field < FIELD_COUNT; field++)
        choose(table, field);
    *stream = start_stream(table, trace);
}

char *iotrail_arrow_stream(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                           const char *columns, bool in_time_order, struct ArrowArrayStream *stream)
{
    struct event_table *table = g_new0(struct event_table, 1);
    char *error = filter ? iotrail_check_filter(filter) : NULL;
    if (error || (error = choose_columns(table, columns))) {
        g_free(table);
        return error;
    }
    if (filter) {
        table->filter = *filter;
        table->filter.layers = g_strdup(filter->layers);
        table->filter.ops = g_strdup(filter->ops);
        table->filter.functions = g_strdup(filter->functions);
        table->filter.ranks = g_strdup(filter->ranks);
        table->filter.paths = (const char *const *)g_strdupv((char **)filter->paths);
    }
    table->cursor = (in_time_order ? iotrail_read : iotrail_read_streams)(trace, &table->filter);
    table->sites = table->own_sites = site_resolver_new();
    table->batch_rows = MAX_BATCH_ROWS;
    *stream = start_stream(table, trace);
    if ((error = cursor_failure(table->cursor)))
        release(stream);
    return error;
}
