/* The executable and shared libraries that are loaded. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module {
    const struct link_map *map;
    const char *path;
    const uint8_t *build_id;
    size_t build_id_length;
};

/* False for an address in no module, such as generated code. */
bool module_at(uintptr_t address, struct module *module);

/* Of libiotrail.so. */
const char *tracer_path(void);
