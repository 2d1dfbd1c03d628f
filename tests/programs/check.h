/* A test program checks that tracing has not changed what it sees. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check_that(!!(condition), __LINE__, #condition)

static inline void check_that(int holds, int line, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "check failed at line %d: %s\n", line, condition);
        exit(1);
    }
}
