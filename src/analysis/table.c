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

/* strverscmp goes byte by byte, and paths begin alike. Only digits carry over to the next byte. */
static int compare_texts(const char *left, const char *right)
{
    size_t alike = 0;
    for (size_t most = MIN(strlen(left), strlen(right));
         alike + 8 <= most && memcmp(left + alike, right + alike, 8) == 0;)
        alike += 8;
    while (alike && g_ascii_isdigit(left[alike - 1]))
        alike--;
    return strverscmp(left + alike, right + alike);
}

int cell_compare(const struct cell *left, const struct cell *right)
{
    if (left->kind != right->kind)
        return COMPARE(right->kind, left->kind);
    if (left->kind == CELL_TEXT)
        return compare_texts(left->text, right->text);
    if (left->kind == CELL_REAL)
        return COMPARE(left->real, right->real);
    return left->kind == CELL_INTEGER ? COMPARE(left->integer, right->integer) : 0;
}

int cell_order(const struct cell *left, const struct cell *right, bool descending)
{
    bool reverses = descending && left->kind == right->kind;
    return reverses ? cell_compare(right, left) : cell_compare(left, right);
}

int row_compare(const struct cell *left, const struct cell *right, const struct row_order *order)
{
    int result = cell_order(&left[order->column], &right[order->column], order->descending);
    for (size_t i = 0; !result && i < order->key_columns; i++)
        result = cell_compare(&left[i], &right[i]);
    return result;
}

/* With the cell at hand, the first sorting need not reach into the table. */
struct sorted_row {
    struct cell key;
    struct cell *source; /* NULL once it is in its place */
};

static int compare_keys(const void *a, const void *b, void *order)
{
    return cell_order(a, b, ((const struct row_order *)order)->descending);
}

static int compare_rows(const void *a, const void *b, void *order)
{
    return row_compare(((const struct sorted_row *)a)->source,
                       ((const struct sorted_row *)b)->source, order);
}

/* In place, cycle by cycle, because a table may take much of the memory. */
static void move_rows(struct table *table, struct sorted_row *rows, size_t most)
{
    size_t width = table->columns->len, row_bytes = width * sizeof(struct cell);
    g_autofree struct cell *spare = g_new(struct cell, width);
    struct cell *cells = (void *)table->cells->data;
    for (size_t first = 0; first < most; first++) {
        if (!rows[first].source)
            continue;
        memcpy(spare, cells + first * width, row_bytes);
        for (size_t row = first; rows[row].source;) {
            const struct cell *source = g_steal_pointer(&rows[row].source);
            size_t next = (size_t)(source - cells) / width;
            memcpy(cells + row * width, next == first ? spare : source, row_bytes);
            row = next;
        }
    }
}

void table_keep_first(struct table *table, struct row_order order, size_t most)
{
    size_t count = table_rows(table);
    most = MIN(most, count);
    g_autoptr(GArray) array = g_array_sized_new(false, false, sizeof(struct sorted_row), count);
    struct sorted_row *rows = (void *)g_array_set_size(array, count)->data;
    for (size_t row = 0; row < count; row++)
        rows[row] = (struct sorted_row){*table_cell(table, row, order.column),
                                        (struct cell *)table_cell(table, row, 0)};
    g_array_sort_with_data(array, compare_keys, &order);
    /* Ties cost most, and those past the last row need not be broken. */
    for (size_t first = 0, end = 1; order.key_columns && first < most; first = end++) {
        while (end < count && !compare_keys(&rows[first], &rows[end], &order))
            end++;
        qsort_r(rows + first, end - first, sizeof *rows, compare_rows, &order);
    }
    move_rows(table, rows, most);
    table_truncate(table, most);
}

void table_sort(struct table *table, size_t column, bool descending)
{
    table_keep_first(table, (struct row_order){column, descending, 0}, SIZE_MAX);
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
