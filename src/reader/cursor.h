/* Cursors over a part of a trace. */
#pragma once

#include "reader/trace.h"

/* In time order. `streams` holds `struct stream`s in the trace's order; `filter` may be NULL. */
struct iotrail_cursor *cursor_new(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                                  void *const *streams, size_t count);
/* Whether the filter left it no stream. */
bool cursor_is_empty(const struct iotrail_cursor *cursor);

struct spill;
/* Merges the runs, and takes over the spill. */
struct iotrail_cursor *cursor_of_spill(struct iotrail_trace *trace, struct spill *spill);
/* NULL, or why it gives no events, for g_free. */
char *cursor_failure(const struct iotrail_cursor *cursor);
