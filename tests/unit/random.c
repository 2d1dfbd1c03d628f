#include "random.h"

static uint64_t random_bits(GRand *random)
{
    uint64_t high = g_rand_int(random);
    return high << 32 | g_rand_int(random);
}

uint64_t random_below(GRand *random, uint64_t limit)
{
    return random_bits(random) % limit;
}

uint64_t random_word(GRand *random)
{
    uint64_t bits = random_bits(random);
    return bits >> random_below(random, 64);
}
