/* Models batches of records into the columns of a chunk. It calls no allocator and no system
 * call; most of its memory is a reserve for the worst case and is never touched. */
#pragma once

#include "format/chunk.h"
#include "format/template.h"
#include "format/timebase.h"

enum { SYMBOL_BUCKETS = 8192, TEMPLATE_BUCKETS = 16384 };

struct template_place {
    uint32_t offset, length; /* in COLUMN_TEMPLATES */
};

/* Must be zeroed before its first encoder_start. */
struct encoder {
    struct chunk_span span;
    uint64_t process;

    uint8_t *ends[COLUMN_COUNT];
    uint64_t tick, equal_ticks, predicted_records, last_ended_call;
    size_t record_bytes;
    uint32_t symbol_count, predictor_count, template_count;
    struct symbol *previous;
    struct symbol origin;
    struct recent recent;
    uint16_t newest_of_site[MAX_SITES]; /* these three hold numbers from 1 */
    uint16_t symbol_buckets[SYMBOL_BUCKETS];
    uint16_t template_buckets[TEMPLATE_BUCKETS];

    uint8_t template[MAX_TEMPLATE_BYTES];
    uint64_t flat[MAX_BATCH_WORDS];
    struct symbol symbols[MAX_SYMBOLS];
    struct template_place templates[MAX_TEMPLATES];
    struct predictor predictors[MAX_PREDICTORS];
    uint8_t columns[COLUMN_COUNT][MAX_COLUMN_BYTES];
    uint8_t chunk[MAX_CHUNK_BYTES];
    struct compressor compressor;
};

/* Starts an empty chunk that follows `before`; for a new stream, a span with no records. */
void encoder_start(struct encoder *encoder, uint64_t process, struct chunk_span before);

/* Adds a batch of at most MAX_BATCH_BYTES, unless the encoder is full. Carried records come first,
 * then calls in the order in which they began. Times that run backwards are held. */
void encoder_add(struct encoder *encoder, const void *records, size_t length,
                 const struct timebase *timebase);

bool encoder_is_full(const struct encoder *encoder);

static inline struct input encoder_column(const struct encoder *encoder, enum column column)
{
    return (struct input){.at = encoder->columns[column], .end = encoder->ends[column]};
}

/* Compresses what was added. The chunk stays valid until the next call of this. */
struct input encoder_finish(struct encoder *encoder, unsigned flags);
