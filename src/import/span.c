#include "import/span.h"

enum { SAMPLED_BYTES = 1 << 20 };

bool take_any_number(struct span *span, int64_t *number)
{
    struct span rest = *span;
    bool negative = take(&rest, "-");
    if (!is_digit(span_peek(rest)))
        return false;
    int64_t value = 0;
    if (take(&rest, "0x")) {
        for (; g_ascii_isxdigit(span_peek(rest)); rest.at++)
            value = value * 16 + (*rest.at & 15) + (*rest.at > '9' ? 9 : 0);
    } else if (take(&rest, "0")) {
        for (; is_digit(span_peek(rest)); rest.at++)
            value = value * 8 + (*rest.at - '0');
    } else {
        take_digits(&rest, &value);
    }
    *number = negative ? -value : value;
    *span = rest;
    return true;
}

/* Most times are of the form 0.000123, whose eight bytes can be read at once. */
static bool take_microseconds(struct span *span, int64_t *ns)
{
    uint64_t bytes;
    if (span_length(*span) <= sizeof bytes || is_digit(span->at[sizeof bytes]))
        return false;
    memcpy(&bytes, span->at, sizeof bytes);
    bytes = GUINT64_FROM_LE(bytes) ^ 0x3030303030302e30; /* "0.000000" */
    if (bytes & 0xffff || (bytes | (bytes + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0)
        return false;
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
    *ns = (int64_t)(uint32_t)(bytes * 10000 + (bytes >> 32)) * 1000;
    span->at += sizeof bytes;
    return true;
}

int take_seconds(struct span *span, int64_t *ns)
{
    if (take_microseconds(span, ns))
        return 6;
    static const int64_t units[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                    10000,      1000,      100,      10,      1};
    /* Sums of a few such times cannot overflow. */
    const int64_t most_seconds = 4000000000;
    struct span rest = *span;
    int64_t seconds;
    int64_t fraction = 0;
    size_t digits = take_digits(&rest, &seconds);
    size_t decimals = take(&rest, ".") || take(&rest, ",") ? take_digits(&rest, &fraction) : 0;
    if (!digits || digits > 10 || seconds > most_seconds || decimals >= COUNT_OF(units))
        return -1;
    *ns = seconds * units[0] + fraction * units[decimals];
    *span = rest;
    return (int)decimals;
}

struct span span_of_file(GBytes *content)
{
    gsize length;
    const char *data = g_bytes_get_data(content, &length);
    struct span text = length ? (struct span){data, data + length} : span_of("");
    take(&text, "\xef\xbb\xbf");
    return text;
}

bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' ') &&
            !strchr(word, ' '))
            return true;
    return false;
}

GBytes *plain_text(GBytes *content, bool is_ascii)
{
    struct span text = span_of_file(content);
    size_t length = MIN(span_length(text), SAMPLED_BYTES);
    bool ends_with_returns = !memchr(text.at, '\n', span_length(text));
    if (!ends_with_returns && !memchr(text.at, '\033', length) &&
        !(is_ascii && memchr(text.at, '\xc2', length)))
        return g_bytes_ref(content);

    GString *plain = g_string_sized_new(length);
    while (span_length(text)) {
        if (take(&text, "\033[")) {
            while (is_digit(span_peek(text)) || span_peek(text) == ';')
                text.at++;
            text.at += g_ascii_isalpha(span_peek(text));
        } else if (is_ascii && take(&text, "\xc2\xa0")) {
            g_string_append_c(plain, ' ');
        } else if (ends_with_returns && take(&text, "\r")) {
            g_string_append_c(plain, '\n');
        } else {
            g_string_append_c(plain, *text.at++);
        }
    }
    return g_string_free_to_bytes(plain);
}
