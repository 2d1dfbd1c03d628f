/* Any column of ticks comes back as it was, and damage to one is harmless. */
#include "format/chunk.h"
#include "random.h"
#include "scratch.h"

enum { SEEDS = 120 };

struct trial {
    struct compressor compressor;
    uint8_t plain[MAX_COLUMN_BYTES], back[MAX_COLUMN_BYTES], stored[MAX_CHUNK_BYTES];
};

/* A loop of some period, which strays into an alphabet of some size. */
static size_t make_ticks(GRand *random, uint8_t *plain, bool is_longest)
{
    static const unsigned strays_in_1000[] = {0, 1, 30, 300, 1000};
    size_t length =
        is_longest ? MAX_COLUMN_BYTES : FEWEST_CODED_TICKS - 4 + random_word(random) % (1 << 15);
    size_t period = 1 + random_word(random) % 500, alphabet = 1 + random_word(random) % 256;
    unsigned strays = strays_in_1000[random_below(random, COUNT_OF(strays_in_1000))];
    uint64_t first_token = random_below(random, 256);
    for (size_t i = 0; i < length; i++)
        plain[i] = i < period || random_below(random, 1000) < strays
                       ? (uint8_t)(first_token + random_below(random, alphabet))
                       : plain[i - period];
    return length;
}

static struct input store(struct trial *trial, size_t length)
{
    const uint8_t *end = column_write(trial->stored, &trial->compressor, COLUMN_TICKS,
                                      input_of(trial->plain, length));
    struct input body = input_of(trial->stored, (size_t)(end - trial->stored));
    size_t stated;
    struct input stored = column_read(&body, &stated);
    assert_int_equal(stated, length);
    assert_int_equal(input_left(&body), 0);
    return stored;
}

static void ticks_decode_to_what_was_encoded(void **state)
{
    (void)state;
    g_autofree struct trial *trial = g_new0(struct trial, 1);
    int coded = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        size_t length = make_ticks(random, trial->plain, seed % 20 == 0);
        struct input stored = store(trial, length);
        coded += *stored.at == CODED_TICKS && input_left(&stored) < length;
        assert_true(column_unpack(trial->back, length, stored));
        assert_int_equal(memcmp(trial->back, trial->plain, length), 0);
    }
    assert_in_range(coded, SEEDS / 2, SEEDS);
}

/* One choice in four tokens is a quarter of a bit for each. */
static void a_rhythm_costs_little_more_than_its_choices(void **state)
{
    (void)state;
    enum { LENGTH = 100000 };
    g_autofree struct trial *trial = g_new0(struct trial, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < LENGTH; i++)
        trial->plain[i] = (uint8_t)(i % 4 ? i % 4 : 4 + random_below(random, 2));
    struct input stored = store(trial, LENGTH);
    assert_in_range(input_left(&stored), LENGTH / 32, LENGTH / 30);
}

/* The sanitizers see any access out of bounds. */
static void damage_is_harmless_and_mostly_noticed(void **state)
{
    (void)state;
    enum { TRIES = 20 };
    g_autofree struct trial *trial = g_new0(struct trial, 1);
    int noticed = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        size_t length = make_ticks(random, trial->plain, false);
        struct input stored = store(trial, length);
        g_autofree uint8_t *back = g_malloc(length);
        for (int i = 0; i < TRIES; i++) {
            size_t kept =
                input_left(&stored) - (i % 4 ? 0 : random_below(random, input_left(&stored)));
            g_autofree uint8_t *damaged = g_memdup2(stored.at, kept);
            damaged[random_word(random) % kept] ^= (uint8_t)(1 + random_below(random, 255));
            noticed += !column_unpack(back, length, input_of(damaged, kept));
        }
    }
    assert_in_range(noticed, SEEDS * TRIES / 3, SEEDS * TRIES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_decode_to_what_was_encoded),
        cmocka_unit_test(a_rhythm_costs_little_more_than_its_choices),
        cmocka_unit_test(damage_is_harmless_and_mostly_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
