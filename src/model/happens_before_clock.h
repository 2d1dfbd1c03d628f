/* Vector clocks as immutable trees that share what they have in common. A copy is a reference, and
 * a barrier of any number of processes leaves one clock for them all. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* NULL is the clock that has only zeros. */
struct vector_clock;
/* The clocks of one set of processes. Not for two threads at once. */
struct clock_space;

struct clock_space *clock_space_new(size_t process_count);
void clock_space_free(struct clock_space *space);

struct vector_clock *vector_clock_ref(struct vector_clock *clock);
void vector_clock_unref(struct vector_clock *clock);

uint32_t vector_clock_get(const struct vector_clock *clock, size_t process);
/* Each replaces the reference in `*clock`. */
void vector_clock_set(struct clock_space *space, struct vector_clock **clock, size_t process,
                      uint32_t tick);
void vector_clock_join(struct clock_space *space, struct vector_clock **clock,
                       struct vector_clock *other);
