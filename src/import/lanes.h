/* Streams for a process whose source does not tell its threads apart: calls that overlap came from
 * different threads, and need a stream each. */
#pragma once

#include "format/writer.h"

enum { MAX_LANES = 256 };

/* Set `process`, and leave the rest zero. */
struct lanes {
    struct writer_process *process;
    size_t count;
    struct writer_stream *streams[MAX_LANES];
    int64_t ends[MAX_LANES];
};

struct writer_stream *lane_for(struct lanes *lanes, int64_t start, int64_t end);
void lanes_close(struct lanes *lanes);
