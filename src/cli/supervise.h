/* Runs the traced command as if nothing stood between it and whoever started us. */
#pragma once

#include "store/store.h"

enum { STATUS_RUN_FAILED = 125, STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

/* Records how it ended, empties this host's live files, and returns the status to exit with. */
int supervise(const struct store *store, char **command, char **environment);

/* Complains, and returns the status for that errno. */
int cannot_run(const char *program, int error);
