/* Gives back the records of a chunk, with times in ticks. It trusts nothing that it reads. */
#pragma once

#include "format/chunk.h"

struct decoder;

/* The outcome of a call that was encoded while it was open. */
struct ending {
    uint64_t call, tick;
    uint16_t error;
    uint8_t state, word_count;
    int64_t words[UINT8_MAX];
};

struct endings {
    struct input column;
    uint64_t last_call, first_tick;
    unsigned open_count;
    uint64_t open_calls[MAX_DEPTH]; /* at the chunk's start, outermost first */
};

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* `columns` is the chunk's body after its span. Only the first `column_count` are unpacked: all,
 * or just enough for the endings. */
bool decoder_start(struct decoder *decoder, const struct chunk_span *span, struct input columns,
                   int column_count);

struct input decoder_column(const struct decoder *decoder, enum column column);

/* The next records, at least `wanted` bytes of them if the chunk has as many, valid until the next
 * call. Empty at the chunk's end, and after damage. */
struct input decoder_next(struct decoder *decoder, size_t wanted);
bool decoder_failed(const struct decoder *decoder);

bool decoder_endings(const struct decoder *decoder, struct endings *endings);
bool endings_next(struct endings *endings, struct ending *ending);
