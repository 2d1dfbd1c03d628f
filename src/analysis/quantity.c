#include "analysis/quantity.h"

#include <glib.h>
#include <math.h>

static char *write_fixed(char *out, double size, unsigned decimals)
{
    static const double scales[] = {1, 10, 100};
    return write_decimal(out, (uint64_t)fmin(rint(size * scales[decimals]), 1.8e19), decimals);
}

/* Three significant digits, without an exponent. */
static char *write_rounded(char *out, double size, const char *unit)
{
    unsigned decimals = size == floor(size) ? 0 : (size < 99.95) + (size < 9.995);
    return stpcpy(write_fixed(out, size, decimals), unit);
}

static char *write_bytes(char *out, double bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return write_rounded(out, bytes, units[unit]);
}

static char *write_seconds(char *out, double seconds)
{
    if (seconds >= 7200)
        return write_rounded(out, seconds / 3600, " h");
    if (seconds >= 600)
        return write_rounded(out, seconds / 60, " min");
    double ns = round(seconds * 1e9);
    if (seconds >= 0.9995 || ns == 0)
        return write_rounded(out, ns / 1e9, " s");
    if (seconds >= 0.9995e-3)
        return write_rounded(out, ns / 1e6, " ms");
    return seconds >= 0.9995e-6 ? write_rounded(out, ns / 1e3, " us")
                                : write_rounded(out, ns, " ns");
}

static char *write_count(char *out, double count)
{
    char digits[DIGITS_ROOM];
    const char *end = write_fixed(digits, count, 0);
    for (const char *digit = digits; digit < end; digit++) {
        if (digit > digits && (end - digit) % 3 == 0)
            *out++ = ',';
        *out++ = *digit;
    }
    return out;
}

char *write_quantity(char out[QUANTITY_ROOM], enum unit unit, double value)
{
    if (unit == UNIT_BOOL)
        return stpcpy(out, value != 0 ? "yes" : "no");
    if (value < 0 || !isfinite(value))
        *out++ = '-';
    if (!isfinite(value))
        return out;
    double size = fabs(value);
    switch (unit) {
    case UNIT_COUNT:
        return write_count(out, size);
    case UNIT_BYTES:
        return write_bytes(out, size);
    case UNIT_BYTES_PER_SECOND:
        return stpcpy(write_bytes(out, size), "/s");
    case UNIT_SECONDS:
        return write_seconds(out, size);
    case UNIT_FRACTION:
        return stpcpy(write_fixed(out, 100 * size, size != 0 && size < 0.0995), "%");
    case UNIT_REAL:
        return write_rounded(out, size, "");
    default:
        return write_fixed(out, size, 0);
    }
}

char *quantity_text(enum unit unit, double value)
{
    char text[QUANTITY_ROOM];
    return g_strndup(text, (size_t)(write_quantity(text, unit, value) - text));
}
