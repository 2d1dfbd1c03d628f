/* The rows of `stats` in order, however many there are. Past a limit, the groups go to a temporary
 * file, in parts by their keys. Each part is then added up and sorted alone, and the parts merged.
 */
#pragma once

#include "analysis/stats.h"

struct rows_query {
    const char *sort_column;
    bool reverse; /* measures come largest first, and fields smallest first, unless this is set */
    uint64_t top;
};

/* Gets the rows in one table or several, and returns whether it wants more. */
typedef bool rows_taker(void *context, const struct table *rows, bool is_first, bool is_last);

/* Returns 0, or the errno of the temporary file. */
int stats_rows(struct iotrail_trace *trace, const struct iotrail_filter *filter,
               const struct stats_query *query, struct rows_query wanted, rows_taker *take,
               void *context);
