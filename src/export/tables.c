#include "export/tables.h"

static void put_plain_number(struct output *output, enum unit unit, const struct cell *cell)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (cell->kind == CELL_REAL)
        put_string(output, g_ascii_formatd(text, sizeof text, "%.15g", cell->real));
    else if (unit == UNIT_BOOL)
        put_string(output, cell->integer ? "true" : "false");
    else
        put_number(output, cell->integer);
}

void put_cell(struct output *output, enum format format, enum unit unit, const struct cell *cell)
{
    static const char *const nulls[] = {
        [FORMAT_TEXT] = "-", [FORMAT_CSV] = "", [FORMAT_JSON] = "null"};
    static void (*const text_writers[])(struct output *, const char *,
                                        size_t) = {[FORMAT_TEXT] = put_printable,
                                                   [FORMAT_CSV] = put_csv_string,
                                                   [FORMAT_JSON] = put_json_string};
    if (cell->kind == CELL_NULL) {
        put_string(output, nulls[format]);
    } else if (cell->kind == CELL_TEXT) {
        text_writers[format](output, cell->text, strlen(cell->text));
    } else if (format != FORMAT_TEXT || unit == UNIT_NUMBER) {
        put_plain_number(output, unit, cell);
    } else {
        g_autofree char *text =
            quantity_text(unit, cell->kind == CELL_REAL ? cell->real : (double)cell->integer);
        put_string(output, text);
    }
}

/* Row 0 is the header. */
static void put_cell_at(struct output *output, enum format format, const struct table *table,
                        size_t row, size_t column)
{
    const struct table_column *heading = table_column(table, column);
    put_cell(output, format, heading->unit,
             row ? table_cell(table, row - 1, column)
                 : &(struct cell){CELL_TEXT, .text = heading->name});
}

/* Leaves the cell in `scratch`, and returns how many characters it has. */
static int measure(struct output *scratch, const struct table *table, size_t row, size_t column)
{
    scratch->at = scratch->start;
    put_cell_at(scratch, FORMAT_TEXT, table, row, column);
    return (int)g_utf8_strlen(scratch->start, scratch->at - scratch->start);
}

static void put_aligned(struct output *output, const struct table *table)
{
    size_t columns = table->columns->len;
    struct output scratch = {0};
    g_autofree int *widths = g_new0(int, columns);
    for (size_t row = 0; row <= table_rows(table); row++) {
        for (size_t column = 0; column < columns; column++) {
            int width = measure(&scratch, table, row, column);
            widths[column] = MAX(widths[column], width);
        }
    }
    for (size_t row = 0; row <= table_rows(table); row++) {
        int owed = 0;
        for (size_t column = 0; column < columns; column++) {
            int padding = widths[column] - measure(&scratch, table, row, column);
            bool is_left = table_column(table, column)->unit == UNIT_TEXT;
            put_spaces(output, owed + (is_left ? 0 : padding));
            put_bytes(output, scratch.start, (size_t)(scratch.at - scratch.start));
            owed = 2 + (is_left ? padding : 0);
        }
        put_char(output, '\n');
    }
    output_close(&scratch);
}

static void put_csv(struct output *output, const struct table *table)
{
    for (size_t row = 0; row <= table_rows(table); row++) {
        for (size_t column = 0; column < table->columns->len; column++) {
            put_cell_at(output, FORMAT_CSV, table, row, column);
            put_char(output, column + 1 < table->columns->len ? ',' : '\n');
        }
    }
}

static void put_json(struct output *output, const struct table *table)
{
    put_char(output, '[');
    for (size_t row = 1; row <= table_rows(table); row++) {
        put_string(output, row > 1 ? ",\n{" : "\n{");
        for (size_t column = 0; column < table->columns->len; column++) {
            put_cell_at(output, FORMAT_JSON, table, 0, column);
            put_char(output, ':');
            put_cell_at(output, FORMAT_JSON, table, row, column);
            put_char(output, column + 1 < table->columns->len ? ',' : '}');
        }
    }
    put_string(output, table_rows(table) ? "\n]\n" : "]\n");
}

void put_table(struct output *output, enum format format, const struct table *table)
{
    if (format == FORMAT_TEXT)
        put_aligned(output, table);
    else if (format == FORMAT_CSV)
        put_csv(output, table);
    else
        put_json(output, table);
}
