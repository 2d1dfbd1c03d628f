/* Regions and instrumented functions: calls that stay open while the program runs. */
#pragma once

#include "tracer/call.h"

/* The rest of the depth is left to the calls inside them. */
enum { MAX_USER_DEPTH = 128, MAX_REGION_NAME = 231 };

/* What a lane keeps, by depth, beside its open call. */
struct user_frame {
    uintptr_t caller;
    const void *function; /* NULL for a region */
    char name[MAX_REGION_NAME + 1];
};

struct user_frames {
    /* Begun below MAX_USER_DEPTH. Their ends must not be taken for those of recorded ones. */
    uint64_t unrecorded_regions, unrecorded_functions;
    uint8_t is_ending[MAX_USER_DEPTH]; /* a region waits for the function that ended it */
    struct user_frame frames[MAX_USER_DEPTH];
};

/* Whether the lane's open call at this depth is a region or a function of the program. */
ALWAYS_INLINE bool is_user_call(const struct lane *lane, unsigned depth)
{
    return lane->open[depth].is_region && lane->user && depth < MAX_USER_DEPTH;
}

/* The process exits, which ends the regions and functions that this thread is in. */
void user_calls_end(void);
