/* What the tracer knows about a library's handles: a map from a number to a small struct. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set `value_size`, and leave the rest zero. Values are copied in and out. Any thread may use a
 * map; a signal handler that interrupts a use of it finds it empty. */
struct handles {
    size_t value_size;
    _Atomic uint64_t lock;
    struct handle_table *table;
};

bool handles_get(struct handles *handles, uint64_t handle, void *value);
/* Replaces any earlier value. False if there is no memory. */
bool handles_put(struct handles *handles, uint64_t handle, const void *value);
/* The value with the greatest handle up to `*handle`, which is set to that. It looks at them all.
 */
bool handles_get_below(struct handles *handles, uint64_t *handle, void *value);
/* `value` may be NULL. */
bool handles_take(struct handles *handles, uint64_t handle, void *value);
/* Returns how many there are, and stores up to `capacity` of them. */
size_t handles_list(struct handles *handles, uint64_t *found, size_t capacity);
