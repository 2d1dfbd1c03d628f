/* Shell-style patterns. Unlike fnmatch, this needs no locale or heap, so a signal handler may
 * call it, and the tracer and the reader agree on what a pattern selects. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `*` (which also matches `/`), `?`, `[a-z]`, `[!a-z]` and `\x`, on bytes. */
bool glob_matches(const char *pattern, size_t pattern_length, const char *text);

/* A pattern without `/` may match the base name alone; one that names a directory selects all that
 * is beneath it. */
bool glob_selects_path(const char *pattern, size_t pattern_length, const char *path);
