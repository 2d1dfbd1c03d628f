/* What Valgrind must be told, so that it does not blame the program for the tracer's ways. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void checkers_note_stack(const void *stack, size_t size);

/* Around a probe of memory that may be bad. */
void checkers_look_away(bool away);
