/* A program of several modes, run as `PROGRAM MODE sick` or `PROGRAM MODE healthy`. */
#pragma once

#include "check.h"

#include <stdbool.h>
#include <string.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

struct mode {
    const char *name;
    void (*run)(bool sick);
};

#define MODE(name) \
    { \
#name, name \
    }

/* `modes` ends with one that has no name. */
static inline void run_mode(const struct mode *modes, int argc, char **argv)
{
    CHECK(argc == 3);
    while (modes->name && strcmp(modes->name, argv[1]) != 0)
        modes++;
    CHECK(modes->run);
    modes->run(strcmp(argv[2], "sick") == 0);
}
