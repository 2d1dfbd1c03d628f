/* The lines of a text that were not understood. */
#pragma once

#include "import/importer.h"
#include "import/span.h"

struct strays {
    uint64_t count;
    char *first; /* with its place */
};

void strays_add(struct strays *strays, const char *path, uint64_t number, struct span line);
/* Notes them, if there are any, and forgets them. */
void strays_report(struct strays *strays, struct import *import);
