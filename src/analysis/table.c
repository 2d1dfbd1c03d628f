#include "analysis/table.h"

#include "base/compiler.h"

#include <iotrail/event.h>

#include <math.h>
#include <string.h>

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

void table_add_cell(struct table *table, const struct cell *cell)
{
    if (cell->kind == CELL_TEXT)
        table_add_text(table, cell->text);
    else
        g_array_append_vals(table->cells, cell, 1);
}

void table_give_text(struct table *table, char *text)
{
    table_add_text(table, text);
    g_free(text);
}

void table_add_seconds(struct table *table, int64_t ns)
{
    table_add_real(table, ns == IOTRAIL_NONE ? NAN : (double)ns / 1e9);
}

size_t table_column_named(const struct table *table, const char *name)
{
    size_t column = 0;
    while (column < table->columns->len && strcmp(table_column(table, column)->name, name) != 0)
        column++;
    g_assert(column < table->columns->len);
    return column;
}

const struct cell *table_get(const struct table *table, size_t row, const char *name)
{
    return table_cell(table, row, table_column_named(table, name));
}

const char *table_text(const struct table *table, size_t row, const char *name)
{
    const struct cell *cell = table_get(table, row, name);
    return cell->kind == CELL_TEXT ? cell->text : NULL;
}

double table_number(const struct table *table, size_t row, const char *name)
{
    return cell_number(table_get(table, row, name));
}

double cell_number(const struct cell *cell)
{
    if (cell->kind == CELL_INTEGER)
        return (double)cell->integer;
    return cell->kind == CELL_REAL ? cell->real : NAN;
}

int cell_compare(const struct cell *left, const struct cell *right)
{
    if (left->kind != right->kind)
        return COMPARE(right->kind, left->kind);
    if (left->kind == CELL_TEXT)
        return strverscmp(left->text, right->text);
    if (left->kind == CELL_REAL)
        return COMPARE(left->real, right->real);
    return left->kind == CELL_INTEGER ? COMPARE(left->integer, right->integer) : 0;
}

int cell_order(const struct cell *left, const struct cell *right, bool descending)
{
    bool reverses = descending && left->kind == right->kind;
    return reverses ? cell_compare(right, left) : cell_compare(left, right);
}

struct order {
    size_t column;
    bool descending;
};

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct order *order = context;
    const struct cell *left = *(const struct cell *const *)a + order->column;
    const struct cell *right = *(const struct cell *const *)b + order->column;
    return cell_order(left, right, order->descending);
}

void table_sort(struct table *table, size_t column, bool descending)
{
    size_t width = table->columns->len;
    g_autoptr(GPtrArray) rows = g_ptr_array_sized_new((guint)table_rows(table));
    for (size_t row = 0; row < table_rows(table); row++)
        g_ptr_array_add(rows, (void *)table_cell(table, row, 0));
    g_ptr_array_sort_with_data(rows, compare_rows, &(struct order){column, descending});

    /* In place, cycle by cycle, because a table may take much of the memory. */
    size_t row_bytes = width * sizeof(struct cell);
    g_autofree struct cell *spare = g_new(struct cell, width);
    struct cell *cells = (void *)table->cells->data;
    for (size_t first = 0; first < rows->len; first++) {
        if (!rows->pdata[first])
            continue;
        memcpy(spare, cells + first * width, row_bytes);
        for (size_t row = first; rows->pdata[row];) {
            const struct cell *source = g_steal_pointer(&rows->pdata[row]);
            size_t next = (size_t)(source - cells) / width;
            memcpy(cells + row * width, next == first ? spare : source, row_bytes);
            row = next;
        }
    }
}

void table_truncate(struct table *table, size_t rows)
{
    g_array_set_size(table->cells, (guint)(MIN(rows, table_rows(table)) * table->columns->len));
}

struct table *table_select(const struct table *table, const char *const *names)
{
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(struct table_column));
    for (const char *const *name = names; *name; name++)
        g_array_append_vals(columns, table_column(table, table_column_named(table, *name)), 1);
    struct table *selected = table_new((const void *)columns->data, columns->len);
    for (size_t row = 0; row < table_rows(table); row++)
        for (const char *const *name = names; *name; name++)
            table_add_cell(selected, table_get(table, row, *name));
    return selected;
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
