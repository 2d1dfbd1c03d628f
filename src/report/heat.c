#include "report/heat.h"

enum {
    MOST_ROWS = 128,
    MOST_COLUMNS = 4096,
    MOST_CELLS = 1 << 16, /* of one kind */
    COLUMNS_PER_ROW = 4,  /* the shape that folding tends to */
};

struct heat heat_new(const struct frame *frame, size_t lanes)
{
    struct heat heat = {.lanes_per_row = lanes_per_row(lanes, MOST_ROWS)};
    heat.rows = MAX((lanes + heat.lanes_per_row - 1) / heat.lanes_per_row, 1);
    /* Columns finer than the clock would show gaps that were not there. */
    int64_t ticks = frame->span_ns / MAX(iotrail_overview(frame->trace)->resolution_ns, 1);
    size_t columns = MOST_COLUMNS;
    while (columns > 1 && (columns * heat.rows > MOST_CELLS || (int64_t)columns > ticks))
        columns /= 2;
    heat.time = axis_over(frame->first_ns, frame->span_ns, columns);
    return heat;
}

void heat_row_start(struct heat_row *row)
{
    row->cells = g_new0(struct heat_cell, HEAT_KINDS * row->heat.time.count);
    row->used = g_array_new(false, false, sizeof(size_t));
}

void heat_row_clear(struct heat_row *row)
{
    g_clear_pointer(&row->cells, g_free);
    g_clear_pointer(&row->used, g_array_unref);
}

static int64_t part_of(int64_t whole, double share)
{
    return (int64_t)((double)whole * CLAMP(share, 0, 1 - 1e-15));
}

void heat_spread(struct heat_row *row, size_t kind, struct heat_span span, struct heat_cell amount)
{
    const struct axis *time = &row->heat.time;
    struct heat_cell given = {0};
    for (size_t column = span.first; column <= span.last; column++) {
        double edge =
            (double)(column + 1) / time->bins_per_unit - (double)(span.start_ns - time->first);
        double share = edge / (double)(span.end_ns - span.start_ns);
        /* Running sums, so that rounding loses nothing. */
        struct heat_cell due = amount;
        if (column < span.last)
            due = (struct heat_cell){amount.calls, part_of(amount.bytes, share),
                                     part_of(amount.ns, share)};
        struct heat_cell more = {due.calls - given.calls, due.bytes - given.bytes,
                                 due.ns - given.ns};
        if (heat_cell_is_used(&more))
            heat_row_add_at(row, kind * time->count + column, more);
        given = due;
    }
}

static size_t cell_count(const struct heat *heat)
{
    return HEAT_KINDS * heat->rows * heat->time.count;
}

struct sent_cell {
    size_t index;
    struct heat_cell amount;
};

void heat_row_send(struct wire *wire, struct heat_row *row)
{
    guint count = row->used ? row->used->len : 0;
    size_t columns = row->heat.time.count;
    WIRE(wire, count);
    if (!row->used)
        return;
    for (guint i = 0; i < count; i++) {
        size_t index = g_array_index(row->used, size_t, i);
        size_t line = index / columns * row->heat.rows + row->number;
        struct sent_cell sent = {line * columns + index % columns, row->cells[index]};
        WIRE(wire, sent);
        row->cells[index] = (struct heat_cell){0};
    }
    g_array_set_size(row->used, 0);
}

void heat_receive(struct wire *wire, struct heat *heat)
{
    guint count = 0;
    WIRE(wire, count);
    if (count && !heat->cells)
        heat->cells = g_new0(struct heat_cell, cell_count(heat));
    for (struct sent_cell sent = {0}; count; count--) {
        WIRE(wire, sent);
        heat_cell_add(&heat->cells[sent.index], sent.amount);
    }
}

static size_t cells_used(const struct heat *heat)
{
    size_t used = 0;
    for (size_t i = 0; heat->cells && i < cell_count(heat); i++)
        used += heat_cell_is_used(&heat->cells[i]);
    return used;
}

/* Joins neighbouring columns, or else rows. */
static void fold(struct heat *heat)
{
    struct heat fine = *heat;
    size_t down = fine.time.count >= COLUMNS_PER_ROW * fine.rows ? 1 : 2, across = 3 - down;
    heat->time.count /= across;
    heat->rows = (fine.rows + down - 1) / down;
    heat->lanes_per_row *= down;
    heat->cells = g_new0(struct heat_cell, cell_count(heat));
    for (size_t i = 0; i < cell_count(&fine); i++) {
        if (!heat_cell_is_used(&fine.cells[i]))
            continue;
        size_t line = i / fine.time.count, column = i % fine.time.count / across;
        line = line / fine.rows * heat->rows + line % fine.rows / down;
        heat_cell_add(&heat->cells[line * heat->time.count + column], fine.cells[i]);
    }
    g_free(fine.cells);
}

/* For each cell in use: its distance from the last, calls, bytes and ns. */
static char *cells_text(const struct heat *heat)
{
    struct output text = {0};
    for (size_t i = 0, last = 0; i < cell_count(heat); i++) {
        const struct heat_cell *cell = &heat->cells[i];
        if (!heat_cell_is_used(cell))
            continue;
        const int64_t numbers[] = {(int64_t)(i - last), cell->calls, cell->bytes, cell->ns};
        for (size_t j = 0; j < COUNT_OF(numbers); j++) {
            put_number(&text, numbers[j]);
            put_char(&text, ' ');
        }
        last = i;
    }
    return output_take(&text);
}

struct table *heat_table(struct heat *heats, size_t count, size_t most_cells)
{
    g_autofree size_t *used = g_new(size_t, count);
    size_t all = 0;
    for (size_t i = 0; i < count; i++)
        all += used[i] = cells_used(&heats[i]);
    while (all > most_cells) {
        size_t fullest = 0;
        for (size_t i = 0; i < count; i++)
            fullest = used[i] > used[fullest] ? i : fullest;
        all -= used[fullest];
        fold(&heats[fullest]);
        all += used[fullest] = cells_used(&heats[fullest]);
    }

    static const struct table_column columns[] = {
        {"name", UNIT_TEXT},           {"rows", UNIT_COUNT}, {"columns", UNIT_COUNT},
        {"lanes_per_row", UNIT_COUNT}, {"cells", UNIT_TEXT},
    };
    struct table *table = table_new(columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        if (!used[i])
            continue;
        table_add_text(table, heats[i].name);
        table_add_integer(table, (int64_t)heats[i].rows);
        table_add_integer(table, (int64_t)heats[i].time.count);
        table_add_integer(table, (int64_t)heats[i].lanes_per_row);
        table_give_text(table, cells_text(&heats[i]));
    }
    return table;
}
