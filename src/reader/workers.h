/* The threads that share a job. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A launcher or a batch system may have bound us to a few. */
size_t usable_cores(void);

/* How many threads are worth starting for so many calls, in at most `pieces` parts. At least 1. */
size_t workers_for(uint64_t calls, size_t pieces);

/* Runs `work` on each state, the first in this thread. A state for which no thread can be had is
 * left out, so workers must draw their work from a common stock. */
void workers_run(void *(*work)(void *state), void *states, size_t count, size_t state_size);
