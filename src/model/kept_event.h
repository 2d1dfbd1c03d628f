/* A call that outlives its cursor. */
#pragma once

#include <iotrail/event.h>

/* Copies the call with its names, its arguments and its ancestors. The copy is valid while the
 * trace is open. */
struct iotrail_event *event_keep(const struct iotrail_event *event);
/* Takes NULL too. */
void event_free(void *kept);

/* Of the copy and its record, which are one block. */
size_t event_kept_bytes(const struct iotrail_event *event);
