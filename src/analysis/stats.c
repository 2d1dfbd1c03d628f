#include "analysis/stats.h"

#include "model/file_pattern.h"
#include "model/sites.h"

static size_t place_of(const struct stats_query *query, enum field field)
{
    size_t place = 0;
    while (place < query->field_count && query->fields[place] != field)
        place++;
    return place;
}

void stats_query_add(struct stats_query *query, enum field field)
{
    if (place_of(query, field) == query->field_count)
        query->fields[query->field_count++] = field;
}

const struct group_value *group_value(const struct stats *stats, const struct group *group,
                                      enum field field)
{
    return &group->values[place_of(&stats->query, field)];
}

static bool is_text(enum field field)
{
    return field_columns[field].unit == UNIT_TEXT;
}

static struct tally no_groups(const struct stats_query *query)
{
    return (struct tally){.value_size = sizeof(struct group) +
                                        query->field_count * sizeof(struct group_value)};
}

static struct stats *stats_new(const struct stats_query *query,
                               const struct iotrail_overview *overview)
{
    struct stats *stats = g_new(struct stats, 1);
    *stats = (struct stats){.query = *query, .overview = overview};
    stats_query_add(&stats->query, FIELD_LAYER);
    stats->groups = no_groups(&stats->query);
    return stats;
}

static void clear_group(struct group *group, const struct stats_query *query)
{
    measures_clear(&group->measures);
    for (size_t i = 0; i < query->field_count; i++)
        g_free(group->values[i].text);
}

void stats_free(struct stats *stats)
{
    for (size_t i = 0; i < stats->groups.count; i++)
        clear_group(stats->groups.entries[i].value, &stats->query);
    tally_clear(&stats->groups, NULL);
    g_free(stats);
}

static uint64_t key_of_values(const struct stats_query *query, const struct group_value *values)
{
    uint64_t key = 0;
    for (size_t i = 0; i < query->field_count; i++)
        key = key_with(key, values[i].key);
    return key;
}

static void add_group(struct stats *stats, const struct group_value *values,
                      const struct measures *measures)
{
    const struct stats_query *query = &stats->query;
    struct group *group = tally_at(&stats->groups, key_of_values(query, values));
    for (size_t i = 0; i < query->field_count; i++) {
        group->values[i].key = values[i].key;
        if (values[i].text && (!group->values[i].text || field_is_folded(query->fields[i])))
            file_label_add(&group->values[i].text, values[i].text);
    }
    measures_merge(&group->measures, measures);
}

/* Gathering. A worker tells texts and sites apart by their addresses, which is quick. Its groups
 * get their lasting keys when they are merged. */

struct gathering {
    struct stats_query query;
    struct stats *stats;
    struct site_resolver *resolver;
};

struct worker {
    const struct stats_query *query;
    struct field_reader reader;
    struct tally groups;
    bool folds;
};

static void *worker_new(void *context)
{
    const struct stats_query *query = &((struct gathering *)context)->query;
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){
        .query = query,
        .reader.interval_ns = query->interval_ns,
        .groups = no_groups(query),
    };
    for (size_t i = 0; i < query->field_count; i++)
        worker->folds |= field_is_folded(query->fields[i]);
    return worker;
}

static NEVER_INLINE struct group *start_group(struct worker *worker, uint64_t key,
                                              const struct field_value *values)
{
    struct group *group = tally_add(&worker->groups, key);
    for (size_t i = 0; i < worker->query->field_count; i++) {
        enum field field = worker->query->fields[i];
        group->values[i].key = values[i].key;
        if (is_text(field) && !field_is_site(field))
            group->values[i].text = g_strdup(values[i].text);
    }
    return group;
}

static void widen_labels(const struct stats_query *query, struct group *group,
                         const struct field_value *values, const struct iotrail_event *call)
{
    uint64_t names =
        key_with(call->path ? call->path->hash : 0, call->object ? call->object->hash : 0);
    if (names == group->last_names)
        return;
    group->last_names = names;
    for (size_t i = 0; i < query->field_count; i++)
        if (field_is_folded(query->fields[i]) && values[i].text)
            file_label_add(&group->values[i].text, values[i].text);
}

/* A region's time counts although it is inside another, unless that one is in the same group. */
static bool is_nested_in_group(struct worker *worker, const struct iotrail_event *call,
                               uint64_t key)
{
    const struct stats_query *query = worker->query;
    struct field_value values[FIELD_COUNT];
    for (const struct iotrail_event *outer = call->parent; outer; outer = outer->parent)
        if (fields_read(&worker->reader, outer, query->fields, query->field_count, values) == key)
            return true;
    return false;
}

static void add_calls(void *state, struct iotrail_cursor *cursor)
{
    struct worker *worker = state;
    const struct stats_query *query = worker->query;
    struct tally positions = {0};
    struct field_value values[FIELD_COUNT];
    for (const struct iotrail_event *call; (call = iotrail_next(cursor));) {
        uint64_t key =
            fields_read(&worker->reader, call, query->fields, query->field_count, values);
        struct group *group = tally_find(&worker->groups, key);
        if (unlikely(!group))
            group = start_group(worker, key, values);
        else if (worker->folds)
            widen_labels(query, group, values, call);
        const struct traits *traits = traits_of(&worker->reader.traits, call->function);
        measures_add(&group->measures, call, traits);
        if (query->sets)
            measures_add_details(&group->measures, query->sets, call, traits, &positions);
        if (unlikely(traits->is_region) && !is_nested_in_group(worker, call, key))
            group->measures.totals.ns += call_ns(call) - layer_ns(call);
    }
    tally_clear(&positions, NULL);
}

static void make_lasting(struct gathering *gathering, enum field field, struct group_value *value)
{
    if (field_is_site(field) && value->key)
        value->text =
            g_strdup(site_resolve(gathering->resolver, (void *)(uintptr_t)value->key)->text);
    if (is_text(field) && !field_is_folded(field))
        value->key = key_of_text(value->text);
}

static void worker_free(void *state)
{
    struct worker *worker = state;
    for (size_t i = 0; i < worker->groups.count; i++)
        if (worker->groups.entries[i].value)
            clear_group(worker->groups.entries[i].value, worker->query);
    tally_clear(&worker->groups, NULL);
    field_reader_clear(&worker->reader);
    g_free(worker);
}

static void merge_worker(void *context, void *state)
{
    struct gathering *gathering = context;
    struct stats *stats = gathering->stats;
    struct worker *worker = state;
    const struct stats_query *query = worker->query;
    for (size_t i = 0; i < worker->groups.count; i++) {
        struct group *group = worker->groups.entries[i].value;
        for (size_t j = 0; j < query->field_count; j++)
            make_lasting(gathering, query->fields[j], &group->values[j]);
        uint64_t key = key_of_values(query, group->values);
        if (tally_find(&stats->groups, key))
            add_group(stats, group->values, &group->measures);
        else
            tally_adopt(&stats->groups, key, g_steal_pointer(&worker->groups.entries[i].value));
    }
    worker_free(worker);
}

static void carry_worker(struct wire *wire, void *state)
{
    struct worker *worker = state;
    wire_tally(wire, &worker->groups, NULL);
    for (size_t i = 0; i < worker->groups.count; i++) {
        struct group *group = worker->groups.entries[i].value;
        measures_carry(wire, &group->measures);
        for (size_t j = 0; j < worker->query->field_count; j++) {
            wire_text(wire, &group->values[j].text);
            if (field_is_site(worker->query->fields[j]))
                wire_site(wire, (const struct iotrail_site **)&group->values[j].key);
        }
    }
}

#define REDUCER(by_process) \
    { \
        {worker_new, add_calls, merge_worker, by_process}, sizeof(struct stats_query), \
            carry_worker, worker_free \
    }
const struct team_reducer stats_by_thread_reducer = REDUCER(false);
const struct team_reducer stats_by_process_reducer = REDUCER(true);

static int64_t round_interval(int64_t duration_ns)
{
    enum { MOST_BINS = 25 };
    static const int steps[] = {1, 2, 5};
    for (int64_t power = 1000;; power *= 10)
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            if (steps[i] * power > duration_ns / MOST_BINS)
                return steps[i] * power;
}

struct stats *stats_gather(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                           const struct stats_query *query)
{
    struct stats *stats = stats_new(query, iotrail_overview(trace));
    if (!query->interval_ns) {
        int64_t end = stats->overview->duration_ns;
        if (filter)
            end = (filter->until_ns ? MIN(filter->until_ns, end) : end) - filter->since_ns;
        stats->query.interval_ns = round_interval(end);
    }
    struct gathering gathering = {stats->query, stats, site_resolver_new()};
    /* One access follows another within a process, whichever threads made them. */
    bool by_process = query->sets & MEASURE_ACCESS;
    team_reduce(trace, filter, by_process ? &stats_by_process_reducer : &stats_by_thread_reducer,
                &gathering);
    site_resolver_free(gathering.resolver);
    return stats;
}

struct stats *stats_regroup(const struct stats *stats, const struct stats_query *query,
                            bool (*keeps)(const struct stats *, const struct group *))
{
    struct stats *coarse = stats_new(query, stats->overview);
    coarse->query.sets = stats->query.sets;
    coarse->query.interval_ns = stats->query.interval_ns;
    for (size_t i = 0; i < stats->groups.count; i++) {
        const struct group *group = stats->groups.entries[i].value;
        if (keeps && !keeps(stats, group))
            continue;
        struct group_value values[FIELD_COUNT] = {0};
        for (size_t j = 0; j < coarse->query.field_count; j++)
            values[j] = *group_value(stats, group, coarse->query.fields[j]);
        add_group(coarse, values, &group->measures);
    }
    return coarse;
}

/* The table */

static struct cell cell_of(enum field field, const struct group_value *value)
{
    int64_t number = (int64_t)value->key;
    if (is_text(field))
        return (struct cell){value->text ? CELL_TEXT : CELL_NULL, .text = value->text};
    if (field == FIELD_TIME && number != IOTRAIL_NONE)
        return (struct cell){CELL_REAL, .real = (double)number / 1e9};
    return (struct cell){number == IOTRAIL_NONE ? CELL_NULL : CELL_INTEGER, .integer = number};
}

static int compare_groups(const void *a, const void *b, void *context)
{
    const struct stats_query *query = context;
    const struct group *left = *(void *const *)a, *right = *(void *const *)b;
    size_t i = 0;
    while (i + 1 < query->field_count && left->values[i].key == right->values[i].key)
        i++;
    struct cell cells[] = {cell_of(query->fields[i], &left->values[i]),
                           cell_of(query->fields[i], &right->values[i])};
    return cell_compare(&cells[0], &cells[1]);
}

struct table *stats_table(const struct stats *stats)
{
    const struct stats_query *query = &stats->query;
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct table_column));
    for (size_t i = 0; i < query->field_count; i++)
        g_array_append_vals(columns, &field_columns[query->fields[i]], 1);
    measures_add_columns(columns, query->sets);
    struct table *table = table_new((const void *)columns->data, columns->len);

    g_autoptr(GPtrArray) groups = g_ptr_array_sized_new((guint)stats->groups.count);
    for (size_t i = 0; i < stats->groups.count; i++)
        g_ptr_array_add(groups, stats->groups.entries[i].value);
    g_ptr_array_sort_with_data(groups, compare_groups, (void *)query);
    for (guint row = 0; row < groups->len; row++) {
        struct group *group = groups->pdata[row];
        for (size_t i = 0; i < query->field_count; i++) {
            struct cell cell = cell_of(query->fields[i], &group->values[i]);
            table_add_cell(table, &cell);
        }
        measures_add_cells(table, &group->measures, query->sets, stats->overview);
    }
    return table;
}
