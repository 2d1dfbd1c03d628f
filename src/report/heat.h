/* Calls, bytes and busy time, by row, time and kind of call. Workers share one. */
#pragma once

#include "model/traits.h"
#include "report/frame.h"

/* After reads, writes and metadata: all calls on files that are not the job's own. */
enum { HEAT_SYSTEM = KIND_METADATA + 1, HEAT_KINDS };

struct heat_cell {
    int64_t calls, bytes, ns;
};

ALWAYS_INLINE void heat_cell_add(struct heat_cell *cell, struct heat_cell amount)
{
    cell->calls += amount.calls;
    cell->bytes += amount.bytes;
    cell->ns += amount.ns;
}

struct heat {
    const char *name;
    size_t rows, lanes_per_row;
    struct axis time;
    struct heat_cell *cells; /* by kind, then row, then column */
};

/* Free `cells` with g_free. */
struct heat heat_new(const char *name, const struct frame *frame, size_t lanes);

/* Successive calls mostly fall into one cell, so a worker adds them up before it touches that.
 * Starts zeroed. */
struct heat_pen {
    struct heat_cell *cell, sum;
};

void heat_pen_move(struct heat_pen *pen, struct heat_cell *cell);
void heat_spread(const struct heat *heat, struct heat_cell *row, int64_t start_ns, int64_t end_ns,
                 struct heat_cell amount);

/* The call counts where it began. Its bytes and time are spread over its duration. */
ALWAYS_INLINE void heat_add(const struct heat *heat, struct heat_pen *pen, size_t kind, size_t row,
                            int64_t start_ns, int64_t end_ns, struct heat_cell amount)
{
    struct heat_cell *cells = &heat->cells[(kind * heat->rows + row) * heat->time.count];
    size_t column = axis_bin(&heat->time, start_ns);
    if (unlikely(axis_bin(&heat->time, end_ns) > column)) {
        heat_spread(heat, cells, start_ns, end_ns, amount);
        return;
    }
    if (unlikely(pen->cell != &cells[column]))
        heat_pen_move(pen, &cells[column]);
    heat_cell_add(&pen->sum, amount);
}

/* A row for each one that is not empty. They are made coarser until, together, they have at most
 * `most_cells` that are in use. */
struct table *heat_table(struct heat *heats, size_t count, size_t most_cells);
