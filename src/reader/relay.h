/* Lets threads share the work on one cursor's calls, while the results keep their order. */
#pragma once

#include <iotrail/reader.h>

struct relay {
    /* The event has no `parent`. Runs beside other workers. */
    void (*take)(void *state, const struct iotrail_event *event);
    /* Passes on what `state` has made of some calls, after all that earlier calls gave. One worker
     * at a time. Returns false to stop. */
    bool (*deliver)(void *state);
};

/* One thread merges for all, so more would only wait. */
enum { MOST_RELAY_WORKERS = 8 };

void relay_run(const struct relay *relay, struct iotrail_cursor *cursor, void *states, size_t count,
               size_t state_size);
