#pragma once

#include "fuzz.h"
#include "import/importer.h"

#include <glib/gstdio.h>

/* Imports `paths`, which end with NULL, and removes the trace. */
static inline void import_and_remove(const struct importer *importer, const char *const *paths)
{
    struct import import = {.output = "trace"};
    import_paths(&import, importer, paths);
    import_clear(&import);
    g_autoptr(GDir) directory = g_dir_open("trace", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename("trace", name, NULL);
        g_unlink(path);
    }
    g_rmdir("trace");
}
