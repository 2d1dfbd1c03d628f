/* What changed between two runs. docs/diff.md lists the columns. */
#pragma once

#include "analysis/table.h"

#include <iotrail/reader.h>

/* Rows for each layer, file, object and region, the largest change of time first; then for the job,
 * and for the findings that came or went. `filter` may be NULL. */
struct table *diff_table(struct iotrail_trace *a, struct iotrail_trace *b,
                         const struct iotrail_filter *filter);
