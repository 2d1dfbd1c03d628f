/* This host's part of a trace that is being written. */
#pragma once

#include "format/facts.h"
#include "store/own_file.h"
#include "store/system.h"

#include <limits.h>

struct store {
    struct own_file trace_file;
    char live_prefix[PATH_MAX]; /* a number and the suffix complete it */
    size_t live_stem_length;    /* up to the pid namespace */
};

/* The directories are absolute. False if a name would be too long. */
bool store_locate(struct store *store, const char *directory, const char *live_directory,
                  int64_t run);

/* In a child that has been born into another pid namespace. */
void store_enter_namespace(struct store *store);

/* See own_file_keep. */
void store_keep_open(struct store *store);

/* How the one line ends that says that the trace cannot be written. */
const char *store_consequence(long error);

/* Each returns 0 or a negated errno. A chunk is appended with one write, so chunks of different
 * processes never mix. */
long store_append(const struct store *store, struct input chunk);
long store_append_facts(const struct store *store, struct facts *facts, uint64_t process);

/* Starts a chunk of facts with the time that they are about. */
struct facts timed_facts(void *memory, size_t size, struct host_time time);

/* Tells apart the images that a pid has had. */
uint64_t new_process_id(int pid);
