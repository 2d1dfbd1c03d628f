#include "base/glob.h"

#include <string.h>

/* Returns the end of the class that opens at `at` if it holds `byte`, else NULL. */
static const char *match_class(const char *at, const char *end, unsigned char byte)
{
    const char *first = at + 1;
    bool negated = first < end && (*first == '!' || *first == '^');
    first += negated;
    const char *close = first + 1 < end ? memchr(first + 1, ']', (size_t)(end - first - 1)) : NULL;
    if (!close)
        return byte == '[' ? at + 1 : NULL;

    bool found = false;
    for (at = first; at < close; at++) {
        unsigned char low = (unsigned char)*at;
        if (at + 2 < close && at[1] == '-')
            at += 2;
        found |= low <= byte && byte <= (unsigned char)*at;
    }
    return found != negated ? close + 1 : NULL;
}

static const char *match_one(const char *at, const char *end, char byte)
{
    if (*at == '?')
        return at + 1;
    if (*at == '[')
        return match_class(at, end, (unsigned char)byte);
    if (*at == '\\' && at + 1 < end)
        at++;
    return *at == byte ? at + 1 : NULL;
}

static bool match(const char *at, const char *end, const char *text, bool or_beneath)
{
    const char *after_star = NULL;
    const char *star_text = NULL;
    for (;;) {
        if (at == end && (!*text || (or_beneath && (*text == '/' || at[-1] == '/'))))
            return true;
        if (at < end && *at == '*') {
            after_star = ++at;
            star_text = text;
            continue;
        }
        const char *next = at < end && *text ? match_one(at, end, *text) : NULL;
        if (next) {
            at = next;
            text++;
        } else if (after_star && *star_text) {
            at = after_star;
            text = ++star_text;
        } else {
            return false;
        }
    }
}

bool glob_matches(const char *pattern, size_t pattern_length, const char *text)
{
    return match(pattern, pattern + pattern_length, text, false);
}

bool glob_selects_path(const char *pattern, size_t pattern_length, const char *path)
{
    if (memchr(pattern, '/', pattern_length))
        return match(pattern, pattern + pattern_length, path, true);
    const char *slash = strrchr(path, '/');
    return glob_matches(pattern, pattern_length, path) ||
           (slash && glob_matches(pattern, pattern_length, slash + 1));
}
