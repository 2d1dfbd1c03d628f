#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* tests/fuzz/run starts a target in an empty directory in memory, for it to use. */
static inline void write_file(const char *path, const void *content, size_t length)
{
    FILE *file = fopen(path, "wb");
    if (!file || (length && fwrite(content, 1, length, file) != length) || fclose(file) != 0)
        g_error("cannot write %s", path);
}
