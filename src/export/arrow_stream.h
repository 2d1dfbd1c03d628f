/* The Arrow stream, for our own exporters. */
#pragma once

#include "model/sites.h"

#include <iotrail/arrow.h>

/* All columns of the cursor's calls, in batches of at most `rows`. It takes over the cursor, and
 * borrows the resolver. */
void arrow_stream_of(struct iotrail_trace *trace, struct iotrail_cursor *cursor,
                     struct site_resolver *sites, size_t rows, struct ArrowArrayStream *stream);
