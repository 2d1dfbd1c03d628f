/* The live file: a host's running threads keep here, in a shared mapping, all that they have not
 * yet appended to the trace file. Whenever a thread dies, its slot is consistent. */
#pragma once

#include "format/encoder.h"

#include <stdatomic.h>

#define LIVE_MAGIC "\x89IOL"

enum {
    /* Both are whole pages, also where a page is 64 KiB. */
    LIVE_HEADER_BYTES = 64 << 10,
    LIVE_SLOT_BYTES = 256 << 10,
    LIVE_SLOTS = 16000,
    LIVE_BATCH_BYTES = 63 << 10,
};

/* In an owner: the process is exiting, so it does not keep the file, but may still write. */
#define OWNER_LEAVING (UINT32_C(1) << 31)
#define CLOSER_DONE UINT32_MAX

/* All zeros is a valid empty header, so processes may create it together. */
struct live_header {
    char magic[4];
    uint32_t version;
    _Atomic uint32_t closer; /* the pid that is removing the file */
    _Atomic uint32_t warned; /* the host's one line of complaint has been printed */
    _Atomic uint64_t lost;   /* calls of threads that could get no slot */
    _Atomic uint32_t slots_used;
    _Atomic uint32_t owners[LIVE_SLOTS]; /* pids; 0 is free */
};

/* The records since the last batch was encoded, and what they follow. */
struct live_half {
    _Atomic uint64_t length; /* a record counts once this covers it */
    uint64_t log_length;
    struct chunk_span span; /* of the log */
    struct clock_point origin, latest;
    _Alignas(64) uint8_t records[LIVE_BATCH_BYTES];
};

/* The thread writes into one half. To encode it, the thread extends the log, prepares the other
 * half, and then switches over with one store to `generation`. */
struct live_slot {
    _Atomic uint64_t generation; /* 0 is empty; the low bit picks the half */
    uint64_t process;
    uint64_t lost; /* calls that the thread could not record */
    struct live_half halves[2];
    /* The unfinished chunk: for each batch, the length and bytes that each column gained. */
    uint8_t log[];
};

enum { LIVE_LOG_BYTES = LIVE_SLOT_BYTES - sizeof(struct live_slot) };

_Static_assert(sizeof(struct live_header) <= LIVE_HEADER_BYTES, "the header must fit");
_Static_assert((int)LIVE_BATCH_BYTES <= (int)MAX_BATCH_BYTES, "a half is one batch");

static inline uint64_t live_slot_offset(uint32_t index)
{
    return LIVE_HEADER_BYTES + (uint64_t)index * LIVE_SLOT_BYTES;
}

/* Appends what the columns gained since `before`. Returns the log's new length, or 0 if full. */
size_t live_log_append(struct live_slot *slot, size_t length, const struct encoder *encoder,
                       uint8_t *const before[COLUMN_COUNT]);

/* Working memory of live_recover. Must be zeroed before its first use. */
struct recovery {
    struct live_half half;
    uint8_t log[LIVE_LOG_BYTES];
    struct encoder encoder;
};

typedef bool chunk_consumer(void *context, struct input chunk);

/* Turns a slot, which may be damaged or still in use, into chunks. A stream is marked as ended
 * only if the slot was sound. Returns false if the consumer refused a chunk. */
bool live_recover(const struct live_slot *slot, struct recovery *recovery, chunk_consumer *consume,
                  void *context);
