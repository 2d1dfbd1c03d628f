#include "analysis/table.h"

#include "base/compiler.h"

#include <iotrail/event.h>

#include <math.h>

struct table *table_new(const struct table_column *columns, size_t count)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){
        .columns = g_array_new(false, false, sizeof(struct table_column)),
        .cells = g_array_new(false, false, sizeof(struct cell)),
        .strings = g_string_chunk_new(4096),
    };
    for (size_t i = 0; i < count; i++) {
        struct table_column column = {g_string_chunk_insert(table->strings, columns[i].name),
                                      columns[i].unit};
        g_array_append_val(table->columns, column);
    }
    return table;
}

void table_free(struct table *table)
{
    g_array_unref(table->columns);
    g_array_unref(table->cells);
    g_string_chunk_free(table->strings);
    g_free(table);
}

void table_add_text(struct table *table, const char *text)
{
    struct cell cell = {text ? CELL_TEXT : CELL_NULL,
                        .text = text ? g_string_chunk_insert(table->strings, text) : NULL};
    g_array_append_val(table->cells, cell);
}

void table_add_integer(struct table *table, int64_t integer)
{
    struct cell cell = {integer == IOTRAIL_NONE ? CELL_NULL : CELL_INTEGER, .integer = integer};
    g_array_append_val(table->cells, cell);
}

void table_add_real(struct table *table, double real)
{
    struct cell cell = {isfinite(real) ? CELL_REAL : CELL_NULL, .real = real};
    g_array_append_val(table->cells, cell);
}

/* Three significant digits, without an exponent. */
static char *rounded(double value, const char *unit, const char *per)
{
    double size = fabs(value);
    int decimals = (size < 99.95) + (size < 9.995);
    return g_strdup_printf("%.*f%s%s", value == floor(value) ? 0 : decimals, value, unit, per);
}

static char *bytes_text(double bytes, const char *per)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return rounded(bytes, units[unit], per);
}

static char *seconds_text(double seconds)
{
    double size = fabs(seconds);
    if (size >= 7200)
        return rounded(seconds / 3600, " h", "");
    if (size >= 600)
        return rounded(seconds / 60, " min", "");
    double ns = round(seconds * 1e9);
    if (size >= 0.9995 || ns == 0)
        return rounded(ns / 1e9, " s", "");
    if (size >= 0.9995e-3)
        return rounded(ns / 1e6, " ms", "");
    return size >= 0.9995e-6 ? rounded(ns / 1e3, " us", "") : rounded(ns, " ns", "");
}

static char *count_text(double count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.0f", count);
    for (gssize at = (gssize)text->len - 3; at > (count < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, false);
}

char *quantity_text(enum unit unit, double value)
{
    switch (unit) {
    case UNIT_COUNT:
        return count_text(value);
    case UNIT_BYTES:
        return bytes_text(value, "");
    case UNIT_BYTES_PER_SECOND:
        return bytes_text(value, "/s");
    case UNIT_SECONDS:
        return seconds_text(value);
    case UNIT_FRACTION:
        return g_strdup_printf("%.*f%%", value != 0 && fabs(value) < 0.0995, 100 * value);
    case UNIT_REAL:
        return rounded(value, "", "");
    case UNIT_BOOL:
        return g_strdup(value != 0 ? "yes" : "no");
    default:
        return g_strdup_printf("%.0f", value);
    }
}
