#include "report/subjects.h"

#include "model/file_pattern.h"
#include "report/flows.h"

#include <string.h>

enum { MOST_PATTERNS = 50, IO_KINDS = KIND_METADATA + 1 };

struct subject {
    size_t index;
    char *name, *file;           /* NULL for the rest */
    const struct member *member; /* any */
    int64_t members;
    unsigned layers; /* that the row counts, as bits */
    struct measures counted[IO_KINDS];
    struct measures *flows[IOTRAIL_LAYER_COUNT]; /* each NULL, or one for each kind */
};

struct candidate {
    const struct member *member;
    bool is_pinned, has_own_row;
    double weight;
    struct fold *fold;
};

/* The members of one pattern. */
struct fold {
    struct candidate *best;
    struct subject *subject;
};

int member_height(const struct member *member, enum counted counted)
{
    int height = layer_height(member->flows->layer);
    for (const struct flow *flow = member->flows->next; flow; flow = flow->next)
        height = counted == COUNT_LOWEST ? MIN(height, layer_height(flow->layer))
                                         : MAX(height, layer_height(flow->layer));
    return height;
}

static void add_counted(struct totals *totals, const struct member *member, enum counted counted)
{
    int height = member_height(member, counted);
    for (const struct flow *flow = member->flows; flow; flow = flow->next)
        if (layer_height(flow->layer) == height)
            totals_merge(totals, &flow->measures.totals);
}

/* By their shares of the time, the bytes and the calls: to lead in any of them earns a row. */
static struct candidate *weigh(const struct tally *members, const struct subject_query *query)
{
    struct candidate *candidates = g_new(struct candidate, members->count);
    struct totals all = {.calls = 1, .bytes = 1, .ns = 1};
    for (size_t i = 0; i < members->count; i++)
        add_counted(&all, members->entries[i].value, query->counted);
    for (size_t i = 0; i < members->count; i++) {
        struct totals own = {0};
        add_counted(&own, members->entries[i].value, query->counted);
        candidates[i] = (struct candidate){
            .member = members->entries[i].value,
            .is_pinned = query->pinned && tally_find(query->pinned, members->entries[i].key),
            .weight = (double)own.ns / (double)all.ns + (double)own.bytes / (double)all.bytes +
                      (double)own.calls / (double)all.calls,
        };
    }
    return candidates;
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->is_pinned != right->is_pinned)
        return right->is_pinned - left->is_pinned;
    if (left->member->class != right->member->class)
        return COMPARE(left->member->class, right->member->class);
    if (left->weight != right->weight)
        return COMPARE(right->weight, left->weight);
    int order = strverscmp(left->member->name, right->member->name);
    return order ? order : g_strcmp0(left->member->file, right->member->file);
}

/* The best few of very many, most of which cost one comparison. */
struct shortlist {
    size_t most;
    GPtrArray *candidates;
    struct candidate *last; /* that was kept at the latest cut */
};

static void cut(struct shortlist *list)
{
    g_ptr_array_sort(list->candidates, compare_candidates);
    if (list->candidates->len > list->most) {
        g_ptr_array_set_size(list->candidates, (int)list->most);
        list->last = list->candidates->pdata[list->most - 1];
    }
}

static void offer(struct shortlist *list, struct candidate *candidate)
{
    if (list->last && compare_candidates(&candidate, &list->last) > 0)
        return;
    g_ptr_array_add(list->candidates, candidate);
    if (list->candidates->len == 2 * list->most)
        cut(list);
}

static void offer_to_fold(struct fold *fold, struct candidate *candidate)
{
    if (!fold->best || compare_candidates(&candidate, &fold->best) < 0)
        fold->best = candidate;
}

static struct subject *subject_new(GPtrArray *subjects)
{
    struct subject *subject = g_new0(struct subject, 1);
    subject->index = subjects->len;
    g_ptr_array_add(subjects, subject);
    return subject;
}

static void add_member(struct subject *subject, const struct member *member, enum counted counted,
                       bool is_named)
{
    subject->member = member;
    subject->members++;
    if (is_named)
        file_label_add(&subject->name, member->name);
    if (is_named && member->file)
        file_label_add(&subject->file, member->file);
    int height = member_height(member, counted);
    for (const struct flow *flow = member->flows; flow; flow = flow->next) {
        if (!subject->flows[flow->layer])
            subject->flows[flow->layer] = g_new0(struct measures, IO_KINDS);
        measures_merge(&subject->flows[flow->layer][flow->kind], &flow->measures);
        if (layer_height(flow->layer) == height) {
            measures_merge(&subject->counted[flow->kind], &flow->measures);
            subject->layers |= 1U << flow->layer;
        }
    }
}

static void add_own_rows(GPtrArray *subjects, struct candidate *candidates, size_t count,
                         const struct subject_query *query)
{
    g_autoptr(GPtrArray) best = g_ptr_array_new();
    struct shortlist list = {query->most, .candidates = best};
    for (size_t i = 0; i < count; i++)
        offer(&list, &candidates[i]);
    cut(&list);
    for (guint i = 0; i < best->len; i++) {
        struct candidate *candidate = best->pdata[i];
        candidate->has_own_row = true;
        add_member(subject_new(subjects), candidate->member, query->counted, true);
    }
}

/* Patterns come in the order of their best members. */
static void add_folded_rows(GPtrArray *subjects, struct candidate *candidates, size_t count,
                            enum counted counted)
{
    struct tally patterns = {.value_size = sizeof(struct fold)};
    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        const struct member *member = candidate->member;
        if (candidate->has_own_row)
            continue;
        candidate->fold =
            tally_at(&patterns, key_with(key_with(file_pattern_key(member->name), member->class),
                                         member->file ? file_pattern_key(member->file) : 0));
        offer_to_fold(candidate->fold, candidate);
    }
    g_autoptr(GPtrArray) best = g_ptr_array_new();
    struct shortlist list = {MOST_PATTERNS, .candidates = best};
    for (size_t i = 0; i < patterns.count; i++)
        offer(&list, ((struct fold *)patterns.entries[i].value)->best);
    cut(&list);
    for (guint i = 0; i < best->len; i++)
        ((struct candidate *)best->pdata[i])->fold->subject = subject_new(subjects);

    bool has_rest[FILE_CLASS_COUNT] = {0};
    for (size_t i = 0; i < patterns.count; i++) {
        const struct fold *pattern = patterns.entries[i].value;
        has_rest[pattern->best->member->class] |= !pattern->subject;
    }
    struct subject *rests[FILE_CLASS_COUNT];
    for (enum file_class class = 0; class < FILE_CLASS_COUNT; class ++)
        rests[class] = has_rest[class] ? subject_new(subjects) : NULL;

    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        if (candidate->has_own_row)
            continue;
        struct subject *named = candidate->fold->subject;
        add_member(named ? named : rests[candidate->member->class], candidate->member, counted,
                   named);
    }
    tally_clear(&patterns, NULL);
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
    g_ptr_array_add(tables->members,
                    subject->name && subject->members == 1 ? (void *)subject->member : NULL);
    table_give_text(tables->rows, subject->name);
    table_give_text(tables->rows, subject->file);
    table_add_text(tables->rows, file_class_name(subject->member->class));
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

struct subjects subjects_of(const struct tally *members, const struct subject_query *query,
                            const struct iotrail_overview *overview)
{
    g_autoptr(GPtrArray) subjects = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct candidate *candidates = weigh(members, query);
    add_own_rows(subjects, candidates, members->count, query);
    if (members->count > query->most)
        add_folded_rows(subjects, candidates, members->count, query->counted);

    struct subjects tables = {rows_new(), flows_new(0), g_ptr_array_new()};
    for (guint i = 0; i < subjects->len; i++)
        add_row(&tables, subjects->pdata[i], overview);
    return tables;
}
