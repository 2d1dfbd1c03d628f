/* Turns one stream's chunks into events. */
#pragma once

#include "reader/trace.h"

struct walker;

/* `batch_bytes` trades speed for memory, where many walkers are open at once. */
struct walker *walker_new(struct iotrail_trace *trace, const struct stream *stream,
                          const struct iotrail_filter *filter, size_t batch_bytes);
/* Before the first event: reads only the chunks in [first, end). */
void walker_narrow(struct walker *walker, guint first, guint end);
const struct iotrail_event *walker_next(struct walker *walker);
/* What a record's slot holds for the latest event, or NULL. */
const struct iotrail_name *walker_name(struct walker *walker, unsigned slot);
void walker_free(struct walker *walker);
