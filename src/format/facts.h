/* Facts: what is known of a process apart from its calls, as keys and values of text.
 * docs/format.md lists the keys. */
#pragma once

#include "format/chunk.h"

/* A chunk of facts being built in the caller's memory. A fact that does not fit is left out. */
struct facts {
    uint8_t *chunk, *at, *end;
};

struct facts facts_begin(void *memory, size_t size);
void facts_add(struct facts *facts, const char *key, const char *value);
void facts_add_number(struct facts *facts, const char *key, int64_t value);
/* Returns the length of the chunk. */
size_t facts_seal(struct facts *facts, uint64_t process);

bool facts_next(struct input *body, const char **key, const char **value);
