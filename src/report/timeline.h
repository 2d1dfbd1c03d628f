/* The pass that bins calls by rank and time, and adds them up by file and dataset. */
#pragma once

#include "model/ledger.h"
#include "report/frame.h"

enum { MOST_REGION_STRIPS = 8 };

/* Adds the tables `heat`, `region_heat`, `lanes` and `descriptors`, and fills in the members.
 * `regions` has the names of those to show, up to a NULL. */
void timeline_add(struct page *page, const struct frame *frame, const char *const *regions,
                  struct ledger *files, struct ledger *datasets);
