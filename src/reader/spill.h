/* Runs of events in a temporary file, for merging more streams than memory holds decoders for. */
#pragma once

#include <iotrail/reader.h>

#include <stdio.h>

/* In the temporary directory; NULL and errno on failure. */
FILE *nameless_file(void);
/* The line for the user when such a file has failed, for g_free. */
char *no_room_line(int error);
/* Makes that one of the trace's problems, and sets its `lacked_room`. */
void report_no_room(struct iotrail_trace *trace, int error);
bool has_lacked_room(const struct iotrail_trace *trace);

struct spill;
struct spilled_run;

/* The file has no name, so it goes with the process. After a failure it gives no more events. */
struct spill *spill_new(struct iotrail_trace *trace, size_t run_count);
void spill_free(struct spill *spill);
int spill_error(const struct spill *spill);
size_t spill_run_count(const struct spill *spill);
struct spilled_run *spill_run(struct spill *spill, size_t index);

/* Takes all the events of `cursor`. Threads may write different runs at once. */
void spilled_run_write(struct spilled_run *run, struct iotrail_cursor *cursor);
/* The events have no `parent`, only its id. */
const struct iotrail_event *spilled_run_next(struct spilled_run *run);
