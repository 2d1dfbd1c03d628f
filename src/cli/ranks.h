/* Makes one command of the copies that a launcher starts. */
#pragma once

#include "cli/reading.h"

/* Returns whether this process is to run the command. If not, it has done its part. `line` is the
 * command line as it was given. */
bool ranks_join(const struct reading *reading, const char *line);
void ranks_leave(void);
