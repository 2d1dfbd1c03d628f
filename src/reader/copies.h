/* Chunks that are in no file as they are: those of a pack, or of a live file. */
#pragma once

#include "reader/pages.h"

#include <stdio.h>

/* Set `trace`, and leave the rest zero. */
struct copies {
    struct iotrail_trace *trace;
    size_t bytes_in_memory;
    FILE *file; /* temporary, for those that would make too many */
    off_t file_bytes;
    struct mapped_file *segment; /* of it, that is being filled */
    size_t used;
};

/* The copy lives as long as the trace. `*file` is set to what it is mapped from, or NULL. */
struct input copies_add(struct copies *copies, struct input chunk, struct mapped_file **file);
void copies_end(struct copies *copies);
