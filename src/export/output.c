#include "export/output.h"

#include <errno.h>
#include <stdarg.h>

enum { FILE_BUFFER_BYTES = 64 << 10 };

static void drain(struct output *output)
{
    size_t length = (size_t)(output->at - output->start);
    if (length && !output->error && fwrite(output->start, 1, length, output->file) != length)
        output->error = errno;
    output->at = output->start;
}

void output_make_room(struct output *output, size_t length)
{
    if (output->file)
        drain(output);
    if (length < (size_t)(output->end - output->at))
        return;
    size_t used = (size_t)(output->at - output->start);
    size_t capacity = 2 * (used + length) + (output->file ? FILE_BUFFER_BYTES : 64);
    output->start = g_realloc(output->start, capacity);
    output->at = output->start + used;
    output->end = output->start + capacity;
}

int output_close(struct output *output)
{
    if (output->file) {
        drain(output);
        if (fflush(output->file) != 0 && !output->error)
            output->error = errno;
    }
    g_free(output->start);
    output->start = output->at = output->end = NULL;
    return output->error;
}

char *output_take(struct output *output)
{
    put_char(output, '\0');
    char *text = output->start;
    *output = (struct output){0};
    return text;
}

void put_spaces(struct output *output, int count)
{
    if (count > 0)
        output->at =
            (char *)memset(output_reserve(output, (size_t)count), ' ', (size_t)count) + count;
}

/* Writes backwards from `end`, and returns the first digit. */
ALWAYS_INLINE char *write_digits(char *end, uint64_t number)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; number >= 100; number /= 100)
        memcpy(end -= 2, &pairs[number % 100 * 2], 2);
    memcpy(end - 2, &pairs[number * 2], 2);
    return end - 1 - (number >= 10);
}

enum { NUMBER_BYTES = 32 };

/* A copy of fixed length is a few instructions, so the digits lie in a buffer twice as long. */
ALWAYS_INLINE void put_digits(struct output *output, const char *first, const char *end)
{
    memcpy(output_reserve(output, NUMBER_BYTES), first, NUMBER_BYTES);
    output->at += end - first;
}

void put_number(struct output *output, int64_t number)
{
    char buffer[2 * NUMBER_BYTES];
    char *end = buffer + NUMBER_BYTES;
    char *first = write_digits(end, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
    if (number < 0)
        *--first = '-';
    put_digits(output, first, end);
}

void put_decimal(struct output *output, int64_t number, int decimals, int width)
{
    char buffer[2 * NUMBER_BYTES];
    memset(buffer, '0', NUMBER_BYTES);
    char *end = buffer + NUMBER_BYTES;
    char *first = write_digits(end, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
    char *point = end - decimals;
    first = MIN(first, point - 1);
    if (number < 0)
        *--first = '-';
    put_spaces(output, width - (int)(end - first) - (decimals > 0));
    put_digits(output, first, point);
    if (decimals) {
        put_char(output, '.');
        put_digits(output, point, end);
    }
}

void put_format(struct output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    put_string(output, text);
}

/* The length of the character at `text`, or 0 if that is not UTF-8. */
static size_t character_length(const char *text, const char *end)
{
    gunichar character = g_utf8_get_char_validated(text, end - text);
    return character > 0x10ffff ? 0 : (size_t)(g_utf8_next_char(text) - text);
}

static const char *put_plain(struct output *output, const char *text, const char *end, char also)
{
    const char *first = text;
    while (text < end && *text >= ' ' && *text < 0x7f && *text != '\\' && *text != also)
        text++;
    put_bytes(output, first, (size_t)(text - first));
    return text;
}

void put_json_string(struct output *output, const char *text, size_t length)
{
    put_char(output, '"');
    for (const char *end = text + length; (text = put_plain(output, text, end, '"')) < end;) {
        size_t taken = (unsigned char)*text < 0x80 ? 1 : character_length(text, end);
        if (*text == '"' || *text == '\\')
            put_format(output, "\\%c", *text);
        else if (taken == 1)
            put_format(output, "\\u%04x", *text);
        else if (taken)
            put_bytes(output, text, taken);
        else
            put_string(output, "\\ufffd");
        text += MAX(taken, 1);
    }
    put_char(output, '"');
}

void put_printable(struct output *output, const char *text, size_t length)
{
    for (const char *end = text + length; (text = put_plain(output, text, end, '\\')) < end;) {
        size_t taken = (unsigned char)*text < 0x80 ? 0 : character_length(text, end);
        if (taken && g_unichar_isprint(g_utf8_get_char(text))) {
            put_bytes(output, text, taken);
            text += taken;
        } else if (*text == '\\') {
            put_string(output, "\\\\");
            text++;
        } else {
            put_format(output, "\\x%02x", (unsigned char)*text++);
        }
    }
}

void put_csv_string(struct output *output, const char *text, size_t length)
{
    g_autofree char *valid = NULL;
    if (!g_utf8_validate_len(text, length, NULL)) {
        text = valid = g_utf8_make_valid(text, (gssize)length);
        length = strlen(valid);
    }
    bool is_formula = length && strchr("=+-@\t\r", *text);
    bool is_quoted = is_formula;
    for (size_t i = 0; i < length; i++)
        is_quoted |= text[i] == ',' || text[i] == '"' || text[i] == '\n' || text[i] == '\r';
    if (!is_quoted) {
        put_bytes(output, text, length);
        return;
    }
    char *out = output_reserve(output, 2 * length + 3);
    *out++ = '"';
    if (is_formula)
        *out++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *out++ = '"';
        *out++ = text[i];
    }
    *out++ = '"';
    output->at = out;
}
