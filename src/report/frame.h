/* What all pictures share: the calls that are shown, the span of time, and the lanes. */
#pragma once

#include "model/parts.h"
#include "report/page.h"

/* A lane is a rank, and one more holds all processes that have none. Outside a parallel job, each
 * process that made calls has a lane, which it keeps through exec. */
struct frame {
    struct iotrail_trace *trace;
    const struct iotrail_filter *filter;
    int64_t first_ns, span_ns;
    size_t rank_count, lane_count;
    size_t *lanes; /* by the index of a process */
};

/* Free `lanes` with g_free. */
struct frame frame_of(struct iotrail_trace *trace, const struct iotrail_filter *filter);
struct table *frame_table(const struct frame *frame);

/* A pass over the calls in parts of whole processes, none of which can fail. */
void frame_pass(const struct frame *frame, const struct part_maker *maker, GArray *setup,
                part_taker *take, void *context);
/* For its maker, whose `free_kept` must be frame_free. */
const struct frame *frame_for(struct part *part);
void frame_free(void *frame);

/* `count` equal bins over a range of times, offsets or lanes. */
struct axis {
    int64_t first;
    size_t count;
    double bins_per_unit;
};

static inline struct axis axis_over(int64_t first, int64_t span, size_t count)
{
    return (struct axis){first, count, (double)count / (double)MAX(span, 1)};
}

/* What lies outside falls into the first or the last. */
ALWAYS_INLINE size_t axis_bin(const struct axis *axis, int64_t value)
{
    double bin = (double)(value - axis->first) * axis->bins_per_unit;
    return bin <= 0 ? 0 : bin >= (double)axis->count ? axis->count - 1 : (size_t)(int64_t)bin;
}

/* How many neighbours must share a row, if there can be `most` rows. */
static inline size_t lanes_per_row(size_t lanes, size_t most)
{
    return MAX((lanes + most - 1) / most, 1);
}
