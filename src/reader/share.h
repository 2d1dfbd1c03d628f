/* A part of a reduction, for one of several processes that have the same trace open. */
#pragma once

#include <iotrail/reader.h>

struct share {
    int index, count;
};

/* A launcher or a batch system may have bound us to a few. */
size_t usable_cores(void);

/* The shares are runs of whole streams or processes, with about as many calls each. */
void reduce_share(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                  const struct iotrail_reducer *reducer, void *context, struct share share);
