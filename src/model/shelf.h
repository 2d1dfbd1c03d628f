/* Keeps messages in a temporary file, which has no name and so goes with the process. */
#pragma once

#include "model/wire.h"

#include <stdio.h>

/* Starts zeroed. Not for two threads at once. */
struct shelf {
    FILE *file;
    int error; /* the errno of the first failure, after which messages come back empty */
};

struct shelved {
    off_t offset;
    size_t length;
};

/* Appends its place to `places`, and empties the message. */
void shelf_put(struct shelf *shelf, struct wire *wire, GArray *places);
/* Readies `wire` to receive it. */
void shelf_get(struct shelf *shelf, struct shelved place, struct wire *wire);
void shelf_clear(struct shelf *shelf);
