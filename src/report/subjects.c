#include "report/subjects.h"

#include "calls/layers.h"
#include "model/file_class.h"
#include "model/file_pattern.h"
#include "report/flows.h"

#include <string.h>

enum { MOST_PATTERNS = 50, IO_KINDS = KIND_METADATA + 1 };

struct subject {
    size_t index;
    char *name, *file; /* NULL for the rest */
    int64_t members;
    enum file_class class;
    unsigned layers; /* that the row counts, as bits */
    struct measures counted[IO_KINDS];
    struct measures *flows[IOTRAIL_LAYER_COUNT]; /* each NULL, or one for each kind */
};

struct member {
    const char *name, *file;
    enum file_class class;
    int height;
    bool is_pinned;
    double weight;
    struct subject *subject;
};

/* A group of I/O calls that has a subject. */
struct part {
    struct member *member;
    const struct measures *measures;
    enum iotrail_layer layer;
    enum call_kind kind;
};

static enum call_kind kind_called(const char *name)
{
    enum call_kind kind = 0;
    while (kind < KIND_OTHER && strcmp(call_kind_name(kind), name) != 0)
        kind++;
    return kind;
}

static struct member *member_of(struct tally *members, const struct subject_query *query,
                                const char *name, const char *file, int height)
{
    struct member *member = tally_at(members, key_with(key_of_text(name), key_of_text(file)));
    bool is_file = query->field == FIELD_PATH;
    if (!member->name)
        *member = (struct member){name, file, is_file ? file_class_of(name) : FILE_DATA, height,
                                  .is_pinned =
                                      query->pinned && g_hash_table_contains(query->pinned, name)};
    member->height = is_file ? MIN(member->height, height) : MAX(member->height, height);
    return member;
}

static GArray *find_parts(const struct stats *stats, const struct subject_query *query,
                          struct tally *members)
{
    GArray *parts = g_array_new(false, false, sizeof(struct part));
    for (size_t i = 0; i < stats->groups.count; i++) {
        const struct group *group = stats->groups.entries[i].value;
        const char *name = group_value(stats, group, query->field)->text;
        if (!name)
            continue;
        const char *layer = group_value(stats, group, FIELD_LAYER)->text;
        struct part part = {
            .measures = &group->measures,
            .layer = layer_named(layer, strlen(layer)),
            .kind = kind_called(group_value(stats, group, FIELD_KIND)->text),
        };
        if (part.kind == KIND_OTHER)
            continue;
        const char *file =
            query->field == FIELD_DATASET ? group_value(stats, group, FIELD_PATH)->text : NULL;
        part.member = member_of(members, query, name, file, layer_height(part.layer));
        g_array_append_val(parts, part);
    }
    return parts;
}

static bool is_counted(const struct part *part)
{
    return layer_height(part->layer) == part->member->height;
}

/* Its shares of the time, the bytes and the calls: to lead in any of them earns a row. */
static void weigh(const struct part *parts, size_t count)
{
    struct totals all = {.calls = 1, .bytes = 1, .ns = 1};
    for (size_t i = 0; i < count; i++)
        if (is_counted(&parts[i]))
            totals_merge(&all, &parts[i].measures->totals);
    for (size_t i = 0; i < count; i++) {
        const struct totals *own = &parts[i].measures->totals;
        if (is_counted(&parts[i]))
            parts[i].member->weight += (double)own->ns / (double)all.ns +
                                       (double)own->bytes / (double)all.bytes +
                                       (double)own->calls / (double)all.calls;
    }
}

static int compare_members(const void *a, const void *b)
{
    const struct member *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->is_pinned != right->is_pinned)
        return right->is_pinned - left->is_pinned;
    if (left->class != right->class)
        return COMPARE(left->class, right->class);
    if (left->weight != right->weight)
        return COMPARE(right->weight, left->weight);
    int order = strverscmp(left->name, right->name);
    return order ? order : g_strcmp0(left->file, right->file);
}

static void assign_subjects(const struct tally *members, size_t most, struct tally *subjects)
{
    g_autoptr(GPtrArray) sorted = tally_sorted(members, compare_members);
    for (guint i = 0; i < sorted->len; i++) {
        struct member *member = sorted->pdata[i];
        uint64_t key = i;
        if (i >= most)
            key = key_with(key_with(file_pattern_key(member->name), member->class),
                           member->file ? file_pattern_key(member->file) : 0);
        struct subject *subject = tally_find(subjects, key);
        bool is_rest = !subject && subjects->count >= most + MOST_PATTERNS;
        if (!subject)
            subject = tally_at(subjects, is_rest ? UINT64_MAX - member->class : key);
        if (!subject->members++) {
            subject->index = subjects->count - 1;
            subject->class = member->class;
        }
        if (!is_rest)
            file_label_add(&subject->name, member->name);
        if (!is_rest && member->file)
            file_label_add(&subject->file, member->file);
        member->subject = subject;
    }
}

static void add_part(const struct part *part)
{
    struct subject *subject = part->member->subject;
    struct measures totals = *part->measures;
    totals.details = NULL;
    if (!subject->flows[part->layer])
        subject->flows[part->layer] = g_new0(struct measures, IO_KINDS);
    measures_merge(&subject->flows[part->layer][part->kind], &totals);
    if (is_counted(part)) {
        measures_merge(&subject->counted[part->kind], &totals);
        subject->layers |= 1U << part->layer;
    }
}

static struct table *rows_new(void)
{
    static const struct table_column own[] = {
        {"name", UNIT_TEXT},     {"file", UNIT_TEXT},  {"class", UNIT_TEXT},
        {"members", UNIT_COUNT}, {"layer", UNIT_TEXT}, {"read", UNIT_BYTES},
        {"written", UNIT_BYTES},
    };
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct table_column));
    g_array_append_vals(columns, own, COUNT_OF(own));
    measures_add_columns(columns, 0);
    return table_new((const void *)columns->data, columns->len);
}

static void add_row(struct subjects *tables, struct subject *subject,
                    const struct iotrail_overview *overview)
{
    g_autoptr(GString) layers = g_string_new(NULL);
    for (enum iotrail_layer layer = 0; layer < IOTRAIL_LAYER_COUNT; layer++) {
        if (subject->layers >> layer & 1)
            g_string_append_printf(layers, "%s%s", layers->len ? " " : "",
                                   iotrail_layer_name(layer));
        for (enum call_kind kind = 0; subject->flows[layer] && kind <= KIND_METADATA; kind++) {
            struct measures *flow = &subject->flows[layer][kind];
            if (flow->totals.calls)
                flows_add(tables->flows, 0, subject->index, iotrail_layer_name(layer),
                          call_kind_name(kind), flow, overview);
            measures_clear(flow);
        }
        g_free(subject->flows[layer]);
    }
    table_give_text(tables->rows, subject->name);
    table_give_text(tables->rows, subject->file);
    table_add_text(tables->rows, file_class_name(subject->class));
    table_add_integer(tables->rows, subject->members);
    table_add_text(tables->rows, layers->str);
    table_add_integer(tables->rows, subject->counted[KIND_READ].totals.bytes);
    table_add_integer(tables->rows, subject->counted[KIND_WRITE].totals.bytes);
    struct measures all = {0};
    for (int kind = 0; kind < IO_KINDS; kind++) {
        measures_merge(&all, &subject->counted[kind]);
        measures_clear(&subject->counted[kind]);
    }
    measures_add_cells(tables->rows, &all, 0, overview);
    measures_clear(&all);
}

struct subjects subjects_of(const struct stats *stats, const struct subject_query *query)
{
    struct tally members = {.value_size = sizeof(struct member)};
    struct tally subjects = {.value_size = sizeof(struct subject)};
    g_autoptr(GArray) parts = find_parts(stats, query, &members);
    weigh((const void *)parts->data, parts->len);
    assign_subjects(&members, query->most, &subjects);
    for (guint i = 0; i < parts->len; i++)
        add_part(&g_array_index(parts, struct part, i));

    struct subjects tables = {rows_new(), flows_new(0)};
    for (size_t i = 0; i < subjects.count; i++)
        add_row(&tables, subjects.entries[i].value, stats->overview);
    tally_clear(&members, NULL);
    tally_clear(&subjects, NULL);
    return tables;
}
