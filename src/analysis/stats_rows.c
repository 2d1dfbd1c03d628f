#include "analysis/stats_rows.h"

#include "analysis/table_merge.h"
#include "model/partitions.h"

enum { MOST_GROUPS = 500000, ROWS_AT_ONCE = 100000 };

static void put_aside(void *partitions, const struct stats_query *query, uint64_t key,
                      struct group *group)
{
    group_carry(partitions_wire(partitions, key), query, group);
}

static void receive_group(void *stats, struct wire *wire)
{
    stats_receive_group(stats, wire);
}

static struct table *sorted_table(const struct stats *stats, struct row_order *order,
                                  struct rows_query wanted)
{
    struct table *table = stats_unsorted_table(stats);
    order->key_columns = stats->query.field_count;
    order->column = table_column_named(table, wanted.sort_column);
    order->descending = (order->column >= order->key_columns) != wanted.reverse;
    table_keep_first(table, *order, wanted.top);
    return table;
}

/* `empty` has the query. */
static struct table_merge *sort_parts(struct partitions *parts, const struct stats *empty,
                                      struct rows_query wanted)
{
    struct table_merge *merge = NULL;
    for (size_t i = 0; i < PARTITIONS; i++) {
        struct stats *stats = stats_regroup(empty, &empty->query, NULL);
        partition_read(parts, i, receive_group, stats);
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
    struct partitions parts = {.trace = trace};
    struct stats *stats = stats_gather_within(trace, filter, query,
                                              &(struct overflow){MOST_GROUPS, put_aside, &parts});
    if (parts.all) {
        struct table_merge *merge = sort_parts(&parts, stats, wanted);
        stats_free(stats);
        give_merged(merge, &parts.shelf, wanted.top, take, context);
        table_merge_free(merge);
    } else {
        struct table *table = sorted_table(stats, &(struct row_order){0}, wanted);
        stats_free(stats);
        take(context, table, true, true);
        table_free(table);
    }
    partitions_clear(&parts);
    return parts.shelf.error;
}
