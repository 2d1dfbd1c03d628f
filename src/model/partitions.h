/* Messages by key, put aside in a temporary file. All that have one key come back in one partition,
 * which is small enough to add up in memory. Not for two threads at once. */
#pragma once

#include "model/shelf.h"

enum { PARTITIONS = 1024 };

/* Set `trace`, and leave the rest zero. */
struct partitions {
    struct iotrail_trace *trace;
    struct shelf shelf;
    struct partition *all; /* NULL until it is used */
};

void partitions_clear(struct partitions *partitions);

/* Where to write one message. */
struct wire *partitions_wire(struct partitions *partitions, uint64_t key);
/* Calls `receive` for each message. Once all are written, it may be read any number of times. */
void partition_read(struct partitions *partitions, size_t index,
                    void (*receive)(void *context, struct wire *wire), void *context);
