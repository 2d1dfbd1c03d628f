#include "report/heat.h"

enum {
    MOST_ROWS = 128,
    MOST_COLUMNS = 4096,
    MOST_CELLS = 1 << 16, /* of one kind */
    COLUMNS_PER_ROW = 4,  /* the shape that folding tends to */
};

struct heat heat_new(const char *name, const struct frame *frame, size_t lanes)
{
    struct heat heat = {name, .lanes_per_row = lanes_per_row(lanes, MOST_ROWS)};
    heat.rows = MAX((lanes + heat.lanes_per_row - 1) / heat.lanes_per_row, 1);
    /* Columns finer than the clock would show gaps that were not there. */
    int64_t ticks = frame->span_ns / MAX(iotrail_overview(frame->trace)->resolution_ns, 1);
    size_t columns = MOST_COLUMNS;
    while (columns > 1 && (columns * heat.rows > MOST_CELLS || (int64_t)columns > ticks))
        columns /= 2;
    heat.time = axis_over(frame->first_ns, frame->span_ns, columns);
    heat.cells = g_new0(struct heat_cell, HEAT_KINDS * heat.rows * columns);
    return heat;
}

static void add_to_shared(struct heat_cell *cell, struct heat_cell amount)
{
    __atomic_fetch_add(&cell->calls, amount.calls, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cell->bytes, amount.bytes, __ATOMIC_RELAXED);
    __atomic_fetch_add(&cell->ns, amount.ns, __ATOMIC_RELAXED);
}

void heat_pen_move(struct heat_pen *pen, struct heat_cell *cell)
{
    if (pen->cell)
        add_to_shared(pen->cell, pen->sum);
    *pen = (struct heat_pen){.cell = cell};
}

static int64_t part_of(int64_t whole, double share)
{
    return (int64_t)((double)whole * CLAMP(share, 0, 1 - 1e-15));
}

void heat_spread(const struct heat *heat, struct heat_cell *row, int64_t start_ns, int64_t end_ns,
                 struct heat_cell amount)
{
    const struct axis *time = &heat->time;
    size_t last = axis_bin(time, end_ns);
    struct heat_cell given = {0};
    for (size_t column = axis_bin(time, start_ns); column <= last; column++) {
        double edge = (double)(column + 1) / time->bins_per_unit - (double)(start_ns - time->first);
        double share = edge / (double)(end_ns - start_ns);
        /* Running sums, so that rounding loses nothing. */
        struct heat_cell due = amount;
        if (column < last)
            due = (struct heat_cell){amount.calls, part_of(amount.bytes, share),
                                     part_of(amount.ns, share)};
        add_to_shared(&row[column], (struct heat_cell){due.calls - given.calls,
                                                       due.bytes - given.bytes, due.ns - given.ns});
        given = due;
    }
}

static size_t cell_count(const struct heat *heat)
{
    return HEAT_KINDS * heat->rows * heat->time.count;
}

static bool is_used(const struct heat_cell *cell)
{
    return cell->calls || cell->bytes || cell->ns;
}

static size_t cells_used(const struct heat *heat)
{
    size_t used = 0;
    for (size_t i = 0; i < cell_count(heat); i++)
        used += is_used(&heat->cells[i]);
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
        if (!is_used(&fine.cells[i]))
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
        if (!is_used(cell))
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
