/* A chunk, taken apart into what ranks of one program share and what they do not. */
#pragma once

#include "format/chunk.h"

#include <glib.h>

/* The columns that hold times, which no two ranks share. */
enum { NOISE_COLUMNS = 3 };

struct item {
    GByteArray *skeleton; /* the same for ranks that made the same calls */
    GArray *numbers; /* of uint64_t; they step evenly from rank to rank, if the job is regular */
    struct input noise[NOISE_COLUMNS];
};

struct item item_new(void);
void item_clear(struct item *item);

/* For a chunk of our own making. The noise points into `decoder`. */
struct decoder;
void item_split(struct item *item, const struct chunk_header *header, struct input body,
                struct decoder *decoder);

/* Trusts nothing. `chunk` has room for MAX_CHUNK_BYTES. Returns its length, or 0. */
size_t item_join(struct input skeleton, const uint64_t *numbers, size_t count,
                 const struct input noise[NOISE_COLUMNS], struct compressor *compressor,
                 uint8_t *chunk);

static inline void append_varint(GByteArray *array, uint64_t value)
{
    uint8_t bytes[VARINT_MAX];
    g_byte_array_append(array, bytes, (guint)(put_varint(bytes, value) - bytes));
}

static inline void append_counted(GByteArray *array, struct input bytes)
{
    append_varint(array, input_left(&bytes));
    g_byte_array_append(array, bytes.at, (guint)input_left(&bytes));
}

static inline struct input get_counted(struct input *input)
{
    return get_bytes(input, get_varint(input));
}

static inline struct input input_of_array(const GByteArray *array)
{
    return input_of(array->data, array->len);
}

/* Appends a number as the model stores a literal, and returns how many bytes it has. */
unsigned append_literal(GByteArray *high, GByteArray *low, uint64_t literal);
