/* How far an import has come, in a unit of its own choice. One thread counts, and any may look. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

extern struct import_progress {
    _Atomic uint64_t done, all;
} import_progress;

static inline void progress_start(uint64_t all)
{
    import_progress.done = 0;
    import_progress.all = all;
}

static inline void progress_advance(uint64_t amount)
{
    atomic_store_explicit(&import_progress.done, import_progress.done + amount,
                          memory_order_relaxed);
}
