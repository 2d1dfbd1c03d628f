/* Merges sorted tables that are together too large for memory. */
#pragma once

#include "analysis/table.h"
#include "model/shelf.h"

struct table_merge;

struct table_merge *table_merge_new(struct shelf *shelf, struct row_order order);
void table_merge_free(struct table_merge *merge);

/* All have the same columns. */
void table_merge_add(struct table_merge *merge, const struct table *sorted);
/* The next rows, or fewer at the end, for table_free. At least one table must have been added. */
struct table *table_merge_take(struct table_merge *merge, size_t rows);
