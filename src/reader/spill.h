/* Runs of events in a temporary file, for merging more streams than memory holds decoders for. */
#pragma once

#include <iotrail/reader.h>

#include <stdio.h>

/* In the temporary directory; NULL and errno on failure. */
FILE *nameless_file(void);

struct spill;
struct spilled_run;

/* NULL and errno on failure. The file has no name, so it goes with the process. */
struct spill *spill_new(void);
void spill_free(struct spill *spill);

/* Takes all the events of `cursor`. NULL and errno on failure. */
struct spilled_run *spill_write(struct spill *spill, struct iotrail_cursor *cursor);

/* The events have no `parent`, only its id. */
const struct iotrail_event *spilled_run_next(struct spilled_run *run);
/* 0, or the errno that ended it early. */
int spilled_run_free(struct spilled_run *run);
