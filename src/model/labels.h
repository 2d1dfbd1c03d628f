/* The names that a type gives to its own values, as in `int{idle=0;busy=1..9}`. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct label {
    char *name;
    int64_t low, high; /* unsigned ones wrap */
};

/* Of struct label; NULL if the type has none. */
GArray *labels_of(const char *type);
const char *label_for(const GArray *labels, int64_t value);

/* `type` ends with its name, or with the labels so far. */
void add_label(GString *type, const char *name, int64_t low, int64_t high);
