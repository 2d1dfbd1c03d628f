/* What `summary` says of files. There may be too many to hold at once. */
#pragma once

#include "analysis/activity.h"
#include "analysis/table.h"

struct summary_files {
    struct table *table; /* the `top` busiest files or patterns, and a row for each class's rest */
    char *file_systems;  /* of the data files, or NULL */
};

struct summary_files summarize_files(struct iotrail_trace *trace, struct ledger *files, size_t top);
