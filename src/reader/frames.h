/* The calls that a stream is inside. */
#pragma once

#include "base/compiler.h"
#include "format/record.h"
#include "reader/name.h"

enum { PATH, NEW_PATH, OBJECT, NAMES_PER_EVENT };

/* The latest call at one depth. It outlives its batch and the names that it refers to, because the
 * calls inside it point to it, so it takes copies when those are about to go. */
struct frame {
    struct iotrail_event event; /* no function: it began in a chunk that was not read */
    struct name names[NAMES_PER_EVENT];
    struct record *record;
};

/* Starts zeroed. */
struct frames {
    struct frame **by_depth;
    unsigned count, open_count;
};

void frames_grow(struct frames *frames, unsigned count);
void frames_clear(struct frames *frames);

ALWAYS_INLINE struct frame *frame_at(struct frames *frames, unsigned depth)
{
    if (unlikely(depth >= frames->count))
        frames_grow(frames, depth + 1);
    return frames->by_depth[depth];
}

/* Returns the frame's own copy. */
struct record *frame_keep_record(struct frame *frame, const struct record *record);

/* The open calls take copies, before a batch or a name goes. */
void frames_keep_records(struct frames *frames);
void frames_keep_name(struct frames *frames, const struct name *going);
