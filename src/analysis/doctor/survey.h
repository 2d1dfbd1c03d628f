/* All that the rules need to know, gathered in one pass over the trace. */
#pragma once

#include "analysis/doctor/usage.h"

#include <iotrail/reader.h>

struct survey {
    const struct iotrail_overview *overview;
    /* Rules that set one kind of call against another, or one rank against the rest, would be
     * misled by what a filter hides or the trace lacks. */
    bool has_all_calls, has_all_ranks;
    struct usage usage;
};

struct survey *survey_new(struct iotrail_trace *trace, const struct iotrail_filter *filter);
void survey_free(struct survey *survey);
