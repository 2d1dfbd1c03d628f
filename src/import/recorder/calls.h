/* Turns one rank's stored calls into fields, following its files' positions and views. */
#pragma once

#include "import/recorder/files.h"
#include "import/recorder/functions.h"

struct recorder_rank {
    const struct recorder_metadata *metadata;
    int number;
    GHashTable *files; /* by the name that the calls use */
    GString *text;
};

/* What undoes the two encodings of one function's offsets on one rank. */
struct offset_coding {
    int64_t last;
    int64_t place; /* the r of `a*r+b` */
};

struct recorder_rank recorder_rank_new(const struct recorder_metadata *metadata, int number);
void recorder_rank_clear(struct recorder_rank *rank);

/* The record's texts last until the next call. */
void recorder_decode(struct recorder_rank *rank, const struct recorder_function *function,
                     struct offset_coding *coding, const struct recorder_call *stored,
                     struct imported_call *record);
