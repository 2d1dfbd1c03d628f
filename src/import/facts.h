/* A process's facts, gathered to be stated at once. docs/format.md lists the keys. */
#pragma once

#include "format/writer.h"

#include <glib.h>

GPtrArray *fact_list_new(void);
void fact_list_add(GPtrArray *facts, const char *key, const char *value);
void fact_list_add_number(GPtrArray *facts, const char *key, int64_t value);
/* Frees the list. */
void fact_list_state(GPtrArray *facts, struct writer_process *process, int64_t time);
