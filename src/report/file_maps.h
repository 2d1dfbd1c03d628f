/* Where in each listed file the transfers went, against time and against rank. */
#pragma once

#include "report/frame.h"

/* Reads the transfers, and adds the tables `file_maps` and `file_access`. `files` are the members
 * of subjects_of. */
void file_maps_add(struct page *page, const struct frame *frame, const GPtrArray *files);
