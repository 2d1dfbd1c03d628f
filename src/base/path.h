/* Makes paths absolute without asking the file system. */
#pragma once

#include <stddef.h>

/* Writes `path` as seen from `directory`, and returns the length. `out` needs room for both, a
 * slash and a NUL. Drops `.` and doubled slashes, and resolves leading `..`; a later `..` stays,
 * because it may follow a symbolic link. */
size_t path_join(char *out, const char *directory, size_t directory_length, const char *path,
                 size_t path_length);
