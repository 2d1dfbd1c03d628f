/* Who owns which slot of a live file. Nobody ever waits for another process: ownership changes by
 * compare-and-swap, and whoever finds a dead owner moves that slot to the trace file. */
#pragma once

#include "format/live.h"
#include "store/store.h"

struct live_file {
    const struct store *store;
    struct live_header *header;
    struct own_file own;
};

/* A file that is being removed cannot be joined; its successor has the next number. */
enum { MAX_LIVE_FILES = 16 };

/* These return 0 or a negated errno. */
long live_file_open(struct live_file *file, const struct store *store, unsigned number,
                    bool create);
/* -EAGAIN if the file is being removed, or is full. */
long live_file_claim(struct live_file *file, int pid, struct recovery *recovery, uint32_t *index,
                     struct live_slot **slot);

/* For a slot whose calls are all in the trace file. Unmaps it. */
void live_file_release(struct live_file *file, uint32_t index, struct live_slot *slot);

/* Empties the slots that earlier images of `pid` left: all of that pid's but `keep`. */
void live_file_collect_own(struct live_file *file, int pid, uint32_t keep,
                           struct recovery *recovery);

/* If no process keeps the file, empties it into the trace file and removes it. What could not be
 * recorded on this host is stated in the name of `process`. */
void live_file_remove_if_unused(struct live_file *file, uint64_t process,
                                struct recovery *recovery);

/* See own_file_keep. */
void live_file_keep_open(struct live_file *file);

void live_file_close(struct live_file *file);
