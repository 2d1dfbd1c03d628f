/* The files of a trace directory. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Says which run the directory belongs to, so that another run cannot mix into it. */
#define RUN_FILE "run"
#define RUN_FILE_TITLE "iotrail trace of run "

/* HOST.RUN.iot and HOST.RUN-TAG.live */
#define TRACE_FILE_SUFFIX ".iot"
#define LIVE_FILE_SUFFIX ".live"

enum { RUN_LINE_BYTES = 64 };

/* The run that the first line of a run file names, or 0. */
static inline int64_t run_of_line(const char *line)
{
    size_t title = strlen(RUN_FILE_TITLE);
    if (strncmp(line, RUN_FILE_TITLE, title) != 0 || !strchr(line, '\n'))
        return 0;
    return strtoll(line + title, NULL, 10);
}
