/* Calls, bytes and busy time, by row, time and kind of call. */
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
    struct heat_cell *cells; /* by kind, then row, then column; NULL while it is empty */
};

/* Without a name. Free `cells` with g_free. */
struct heat heat_new(const struct frame *frame, size_t lanes);

/* One row of a heat, as a part fills it. Set `heat` and `number`, and leave the rest zero. */
struct heat_row {
    struct heat heat;
    size_t number;
    struct heat_cell *cells; /* by kind, then column */
    GArray *used;            /* of size_t: their indices */
};

void heat_row_start(struct heat_row *row);
void heat_row_clear(struct heat_row *row);

ALWAYS_INLINE bool heat_cell_is_used(const struct heat_cell *cell)
{
    return cell->calls || cell->bytes || cell->ns;
}

ALWAYS_INLINE void heat_row_add_at(struct heat_row *row, size_t index, struct heat_cell amount)
{
    if (unlikely(!heat_cell_is_used(&row->cells[index])))
        g_array_append_vals(row->used, &(size_t){index}, 1);
    heat_cell_add(&row->cells[index], amount);
}

/* A time, and the columns that it begins and ends in. */
struct heat_span {
    int64_t start_ns, end_ns;
    size_t first, last;
};

ALWAYS_INLINE struct heat_span heat_span_of(const struct heat *heat, int64_t start_ns,
                                            int64_t end_ns)
{
    return (struct heat_span){start_ns, end_ns, axis_bin(&heat->time, start_ns),
                              axis_bin(&heat->time, end_ns)};
}

void heat_spread(struct heat_row *row, size_t kind, struct heat_span span, struct heat_cell amount);

/* The call counts where it began. Its bytes and time are spread over its duration. */
ALWAYS_INLINE void heat_add(struct heat_row *row, size_t kind, struct heat_span span,
                            struct heat_cell amount)
{
    if (unlikely(!row->cells))
        heat_row_start(row);
    if (unlikely(span.last > span.first))
        heat_spread(row, kind, span, amount);
    else
        heat_row_add_at(row, kind * row->heat.time.count + span.first, amount);
}

/* The first empties the row, and the second adds what that has sent. */
void heat_row_send(struct wire *wire, struct heat_row *row);
void heat_receive(struct wire *wire, struct heat *heat);

/* A row for each one that is not empty. They are made coarser until, together, they have at most
 * `most_cells` that are in use. */
struct table *heat_table(struct heat *heats, size_t count, size_t most_cells);
