/* Where in a file one process writes what another reads or writes, whenever they do it. */
#pragma once

#include "analysis/conflicts/accesses.h"

/* `count` blocks of `length` bytes, `stride` apart, of one actor. With a length of 0, it counts
 * accesses whose range is not known. */
struct run {
    uint64_t file;
    int64_t offset, length, stride, count;
    uint32_t actor;
    uint8_t levels;
    bool is_write;
};

static inline int64_t run_end(const struct run *run)
{
    return run->offset + (run->count - 1) * run->stride + run->length;
}

/* Of one file's runs on these levels: whether two actors have any, and one is a write. */
bool runs_are_shared(const struct run *runs, size_t count, unsigned levels);

/* Ranges, in order, that hold all such bytes and perhaps more; NULL if there are none. */
GArray *overlaps_of(const struct run *runs, size_t count, unsigned levels);
bool overlaps_meet(const GArray *overlaps, struct range range);
