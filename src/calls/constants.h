/* The names of the constants that a type of argument can hold, from the tables' `enum` and `flags`
 * lines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct constant {
    const char *name;
    int64_t value;
    int64_t mask; /* a flag is present if these bits equal its value */
};

struct constant_group {
    const char *type;
    bool are_flags;
    size_t count;
    const struct constant *constants;
};

/* Up to one whose type is NULL. */
extern const struct constant_group constant_groups[];
