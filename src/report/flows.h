/* Tables of what a subject, such as a file, did in each layer and kind of call. */
#pragma once

#include "analysis/stats.h"

/* subject, layer, kind, the measures, and with `sets` the histograms size_bins and latency_bins. */
struct table *flows_new(unsigned sets);
void flows_add(struct table *flows, unsigned sets, size_t subject, const char *layer,
               const char *kind, struct measures *measures,
               const struct iotrail_overview *overview);
