#pragma once

#include <glib.h>
#include <stdint.h>

/* From 0 to `limit` - 1. */
uint64_t random_below(GRand *random, uint64_t limit);
/* Of any length in bits, with equal odds for each length. */
uint64_t random_word(GRand *random);
