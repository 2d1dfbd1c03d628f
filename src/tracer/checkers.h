/* What Valgrind must be told, so that it does not blame the program for the tracer's ways. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valgrind may take a change of stacks for a large frame, and all between the two for dead. */
bool checkers_watch_stack(void);

/* Around a probe of memory that may be bad. */
void checkers_look_away(bool away);
