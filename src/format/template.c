#include "format/template.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

size_t template_split(const char *text, size_t length, uint8_t *template, uint64_t **numbers)
{
    uint8_t *out = template;
    unsigned count = 0;
    for (const char *end = text + length; text < end;) {
        if (!is_digit(*text) || count == MAX_TEXT_NUMBERS) {
            *out++ = (uint8_t)*text++;
            continue;
        }
        const char *first = text;
        uint64_t number = 0;
        while (text < end && is_digit(*text) && text - first < MAX_NUMBER_DIGITS)
            number = number * 10 + (uint64_t)(*text++ - '0');
        *out++ = 0;
        *out++ = *first == '0' && text - first > 1 ? (uint8_t)(text - first) : 0;
        (*numbers)[count++] = number;
    }
    *numbers += count;
    return (size_t)(out - template);
}

bool template_fill(struct input template, const uint64_t **numbers, const uint64_t *numbers_end,
                   char *text, size_t *length)
{
    size_t used = 0;
    while (input_left(&template)) {
        size_t plain = strnlen((const char *)template.at, input_left(&template));
        if (used + plain > MAX_TEXT)
            return false;
        memcpy(text + used, get_bytes(&template, plain).at, plain);
        used += plain;
        if (!input_left(&template))
            break;

        template.at++;
        size_t width = get_byte(&template);
        if (width > MAX_NUMBER_DIGITS || *numbers == numbers_end)
            return false;
        char digits[20];
        size_t count = 0;
        for (uint64_t number = *(*numbers)++; number || !count || count < width; number /= 10)
            digits[count++] = (char)('0' + number % 10);
        if (used + count > MAX_TEXT)
            return false;
        while (count)
            text[used++] = digits[--count];
    }
    *length = used;
    return !template.overrun;
}
