/* Runs of events in a temporary file, for merging more streams than memory holds decoders for. */
#pragma once

#include <iotrail/reader.h>

#include <stdio.h>

/* In the temporary directory; NULL and errno on failure. */
FILE *nameless_file(void);

struct spill;
struct spilled_run;

/* The file has no name, so it goes with the process. A failure is one of the trace's problems. */
struct spill *spill_new(struct iotrail_trace *trace, size_t run_count);
void spill_free(struct spill *spill);
size_t spill_run_count(const struct spill *spill);
struct spilled_run *spill_run(struct spill *spill, size_t index);

/* Takes all the events of `cursor`. Threads may write different runs at once. */
void spilled_run_write(struct spilled_run *run, struct iotrail_cursor *cursor);
/* The events have no `parent`, only its id. */
const struct iotrail_event *spilled_run_next(struct spilled_run *run);
