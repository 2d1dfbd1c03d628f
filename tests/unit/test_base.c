#include "base/glob.h"
#include "base/list.h"
#include "base/path.h"
#include "random.h"
#include "scratch.h"

#include <fnmatch.h>

static char *random_text(GRand *random, const char *const *pieces, size_t piece_count)
{
    GString *text = g_string_new(NULL);
    for (uint64_t count = random_below(random, 7); count--;)
        g_string_append(text, pieces[random_below(random, piece_count)]);
    return g_string_free(text, false);
}

static void patterns_match_as_fnmatch_does(void **state)
{
    (void)state;
    static const char *const in_patterns[] = {"a",    "b",    "/",     "*",   "*",  "?",
                                              "[ab]", "[!a]", "[a-c]", "\\*", "[]]"};
    static const char *const in_texts[] = {"a", "b", "c", "/", "*", "]"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int matches = 0;
    for (int round = 0; round < 50000; round++) {
        g_autofree char *pattern = random_text(random, in_patterns, G_N_ELEMENTS(in_patterns));
        g_autofree char *text = random_text(random, in_texts, G_N_ELEMENTS(in_texts));
        bool expected = fnmatch(pattern, text, 0) == 0;
        assert_int_equal(glob_matches(pattern, strlen(pattern), text), expected);
        matches += expected;
    }
    assert_true(matches > 1000);
}

static bool selects(const char *pattern, const char *path)
{
    return glob_selects_path(pattern, strlen(pattern), path);
}

static void a_pattern_selects_by_path_name_or_directory(void **state)
{
    (void)state;
    assert_true(selects("out.h5", "/data/out.h5") && selects("*.h5", "/data/out.h5"));
    assert_true(selects("/data", "/data/a/b") && selects("/data/", "/data/a") &&
                selects("/", "/a"));
    assert_false(selects("/data", "/database") || selects("out", "/data/out.h5"));
}

static void check_join(const char *directory, const char *path, const char *expected)
{
    char joined[100];
    assert_int_equal(path_join(joined, directory, strlen(directory), path, strlen(path)),
                     strlen(expected));
    assert_string_equal(joined, expected);
}

static void paths_are_joined_without_guessing_at_links(void **state)
{
    (void)state;
    check_join("/a/b", "./c//d/", "/a/b/c/d");
    check_join("/a/b", "../../../c", "/c");
    check_join("/a/b", "link/../c", "/a/b/link/../c");
    check_join("/a/link/..", "../c", "/a/link/../../c");
    check_join("/a", "/b/./c", "/b/c");
    check_join("/", ".", "/");
    check_join("", "../c", "../c");
}

static void rank_lists_are_parsed(void **state)
{
    (void)state;
    for (int rank = -1; rank < 12; rank++)
        assert_int_equal(ranks_include("0-3, 8", rank), (rank >= 0 && rank <= 3) || rank == 8);
    assert_true(ranks_are_valid("0-3,8"));
    const char *const wrong[] = {"", ",", "3-1", "1-", "-1", "a", "1 2", "99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(ranks_are_valid(wrong[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_fnmatch_does),
        cmocka_unit_test(a_pattern_selects_by_path_name_or_directory),
        cmocka_unit_test(paths_are_joined_without_guessing_at_links),
        cmocka_unit_test(rank_lists_are_parsed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
