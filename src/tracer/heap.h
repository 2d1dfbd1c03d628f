/* Memory for the tracer, which may not call malloc: it runs inside allocators and signal handlers.
 * Nothing here locks. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Blocks of one size and type. A freed block keeps its contents and is reused only by its pool, so
 * a thread that races with `close` reads stale data, never a wild pointer. */
struct pool {
    _Atomic uint64_t free_list;
};

void *pool_take(struct pool *pool, size_t size);

/* Pools for sizes from 32 bytes to 16 KiB. */
struct heap {
    struct pool pools[10];
};

void *heap_take(struct heap *heap, size_t size);

/* For anything without a pool of its own, of any size. Zeroed. */
void *tracer_allocate(size_t size);

/* Takes back a block from any of the above, or NULL. All of them return NULL if memory runs out. */
void tracer_free(void *pointer);
