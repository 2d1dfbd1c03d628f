/* The pass that bins calls by rank and time. */
#pragma once

#include "report/file_maps.h"

enum { MOST_REGION_STRIPS = 8 };

/* Adds the tables `heat`, `region_heat`, `lanes` and `descriptors`, and stretches the maps.
 * `regions` has the names of those to show, up to a NULL. */
void timeline_add(struct page *page, const struct frame *frame, const char *const *regions,
                  struct file_maps *maps);
