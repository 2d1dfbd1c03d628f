#include "model/access_pattern.h"

#include <glib.h>

/* Misra and Gries's summary: a gap that finds no slot cancels as many of each gap that has one. */
static void add_stride(struct access_pattern *pattern, struct stride stride)
{
    struct stride *rarest = pattern->strides, *end = pattern->strides + STRIDE_SLOTS;
    for (struct stride *slot = pattern->strides; slot < end; slot++) {
        if (slot->gap == stride.gap) {
            slot->count += stride.count;
            return;
        }
        if (slot->count < rarest->count)
            rarest = slot;
    }
    uint64_t cancelled = MIN(rarest->count, stride.count);
    for (struct stride *slot = pattern->strides; slot < end; slot++)
        slot->count -= cancelled;
    if (stride.count > cancelled)
        *rarest = (struct stride){stride.gap, stride.count - cancelled};
}

void access_pattern_add(struct access_pattern *pattern, struct access_position *position,
                        int64_t offset, int64_t bytes, int64_t block_size)
{
    if (offset < 0 || bytes < 0)
        return;
    pattern->accesses++;
    if (!position->is_known) {
        pattern->sequential += offset > 0;
    } else if (offset < position->end) {
        pattern->random++;
    } else {
        pattern->sequential++;
        if (offset == position->end)
            pattern->consecutive++;
        else
            add_stride(pattern, (struct stride){offset - position->end, 1});
    }
    if (block_size > 0) {
        bool is_power_of_two = (block_size & (block_size - 1)) == 0;
        pattern->unaligned +=
            (is_power_of_two ? offset & (block_size - 1) : offset % block_size) > 0;
    }
    *position = (struct access_position){offset + MIN(bytes, INT64_MAX - offset), true};
}

void access_pattern_merge(struct access_pattern *into, const struct access_pattern *from)
{
    into->accesses += from->accesses;
    into->sequential += from->sequential;
    into->consecutive += from->consecutive;
    into->random += from->random;
    into->unaligned += from->unaligned;
    for (int i = 0; i < STRIDE_SLOTS; i++)
        if (from->strides[i].count)
            add_stride(into, from->strides[i]);
}

struct stride access_pattern_stride(const struct access_pattern *pattern)
{
    struct stride best = {0};
    for (int i = 0; i < STRIDE_SLOTS; i++) {
        struct stride stride = pattern->strides[i];
        if (stride.count > best.count || (stride.count == best.count && stride.gap < best.gap))
            best = stride;
    }
    return best;
}
