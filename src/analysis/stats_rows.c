#include "analysis/stats_rows.h"

#include "analysis/table_merge.h"

enum { MOST_GROUPS = 500000, PARTS = 1024, PART_BYTES = 16 << 10, ROWS_AT_ONCE = 100000 };

struct parts {
    struct shelf shelf;
    bool is_used;
    struct part {
        struct wire newest;
        GArray *shelved;
    } parts[PARTS];
};

static void put_aside(void *context, const struct stats_query *query, uint64_t key,
                      struct group *group)
{
    struct parts *parts = context;
    struct part *part = &parts->parts[key_with(key, 0) % PARTS];
    parts->is_used = true;
    group_carry(&part->newest, query, group);
    if (part->newest.message->len >= PART_BYTES)
        shelf_put(&parts->shelf, &part->newest, part->shelved);
}

static struct table *sorted_table(const struct stats *stats, struct row_order *order,
                                  struct rows_query wanted)
{
    struct table *table = stats_table(stats);
    order->key_columns = stats->query.field_count;
    order->column = table_column_named(table, wanted.sort_column);
    order->descending = (order->column >= order->key_columns) != wanted.reverse;
    table_sort(table, order->column, order->descending);
    table_truncate(table, wanted.top);
    return table;
}

/* `empty` has the query. */
static struct table_merge *sort_parts(struct parts *parts, const struct stats *empty,
                                      struct rows_query wanted)
{
    struct table_merge *merge = NULL;
    for (struct part *part = parts->parts; part < parts->parts + PARTS; part++) {
        struct stats *stats = stats_regroup(empty, &empty->query, NULL);
        shelf_put(&parts->shelf, &part->newest, part->shelved);
        for (guint i = 0; i < part->shelved->len; i++) {
            shelf_get(&parts->shelf, g_array_index(part->shelved, struct shelved, i),
                      &part->newest);
            while (wire_has_more(&part->newest))
                stats_receive_group(stats, &part->newest);
        }
        struct row_order order;
        struct table *table = sorted_table(stats, &order, wanted);
        if (!merge)
            merge = table_merge_new(&parts->shelf, order);
        table_merge_add(merge, table);
        table_free(table);
        stats_free(stats);
    }
    return merge;
}

static void give_merged(struct table_merge *merge, const struct shelf *shelf, uint64_t left,
                        rows_taker *take, void *context)
{
    for (bool is_first = true, goes_on = true; goes_on; is_first = false) {
        struct table *table = table_merge_take(merge, MIN(left, ROWS_AT_ONCE));
        left -= table_rows(table);
        bool is_last = !left || table_rows(table) < ROWS_AT_ONCE;
        goes_on = !shelf->error && take(context, table, is_first, is_last) && !is_last;
        table_free(table);
    }
}

int stats_rows(struct iotrail_trace *trace, const struct iotrail_filter *filter,
               const struct stats_query *query, struct rows_query wanted, rows_taker *take,
               void *context)
{
    g_autofree struct parts *parts = g_new0(struct parts, 1);
    for (struct part *part = parts->parts; part < parts->parts + PARTS; part++)
        *part = (struct part){{trace, .message = g_string_new(NULL)},
                              g_array_new(false, false, sizeof(struct shelved))};

    struct stats *stats = stats_gather_within(trace, filter, query,
                                              &(struct overflow){MOST_GROUPS, put_aside, parts});
    if (parts->is_used) {
        struct table_merge *merge = sort_parts(parts, stats, wanted);
        stats_free(stats);
        give_merged(merge, &parts->shelf, wanted.top, take, context);
        table_merge_free(merge);
    } else {
        struct table *table = sorted_table(stats, &(struct row_order){0}, wanted);
        stats_free(stats);
        take(context, table, true, true);
        table_free(table);
    }

    for (struct part *part = parts->parts; part < parts->parts + PARTS; part++) {
        g_string_free(part->newest.message, true);
        g_array_unref(part->shelved);
    }
    shelf_clear(&parts->shelf);
    return parts->shelf.error;
}
