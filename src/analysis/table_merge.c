#include "analysis/table_merge.h"

enum { BLOCK_BYTES = 64 << 10 };

/* One table on the shelf. */
struct run {
    GArray *blocks; /* of struct shelved */
    guint next_block;
    struct wire block;
    struct cell row[]; /* its first that has not been taken; the texts are in `block` */
};

struct table_merge {
    struct shelf *shelf;
    struct row_order order;
    struct table *heading; /* has the columns, and no rows */
    GSequence *runs;       /* in the order of their rows */
};

static void run_free(void *pointer)
{
    struct run *run = pointer;
    g_array_unref(run->blocks);
    g_string_free(run->block.message, true);
    g_free(run);
}

struct table_merge *table_merge_new(struct shelf *shelf, struct row_order order)
{
    struct table_merge merge = {shelf, order, .runs = g_sequence_new(run_free)};
    return g_memdup2(&merge, sizeof merge);
}

void table_merge_free(struct table_merge *merge)
{
    g_clear_pointer(&merge->heading, table_free);
    g_sequence_free(merge->runs);
    g_free(merge);
}

static int compare_runs(const void *a, const void *b, void *order)
{
    return row_compare(((const struct run *)a)->row, ((const struct run *)b)->row, order);
}

static bool read_row(struct table_merge *merge, struct run *run)
{
    struct wire *block = &run->block;
    if (!wire_has_more(block) && run->next_block < run->blocks->len)
        shelf_get(merge->shelf, g_array_index(run->blocks, struct shelved, run->next_block++),
                  block);
    if (!wire_has_more(block))
        return false;
    for (struct cell *cell = run->row; cell < run->row + merge->heading->columns->len; cell++) {
        WIRE(block, *cell);
        if (cell->kind == CELL_TEXT) {
            cell->text = block->message->str + block->received;
            block->received += strlen(cell->text) + 1;
        }
    }
    return true;
}

void table_merge_add(struct table_merge *merge, const struct table *sorted)
{
    if (!merge->heading)
        merge->heading = table_new(table_column(sorted, 0), sorted->columns->len);
    size_t width = merge->heading->columns->len;
    struct run *run = g_malloc0(sizeof *run + width * sizeof *run->row);
    run->blocks = g_array_new(false, false, sizeof(struct shelved));
    run->block.message = g_string_new(NULL);
    for (size_t row = 0; row < table_rows(sorted); row++) {
        for (size_t column = 0; column < width; column++) {
            struct cell cell = *table_cell(sorted, row, column);
            WIRE(&run->block, cell);
            if (cell.kind == CELL_TEXT)
                wire_bytes(&run->block, (char *)cell.text, strlen(cell.text) + 1);
        }
        if (run->block.message->len >= BLOCK_BYTES || row + 1 == table_rows(sorted))
            shelf_put(merge->shelf, &run->block, run->blocks);
    }
    if (read_row(merge, run))
        g_sequence_insert_sorted(merge->runs, run, compare_runs, &merge->order);
    else
        run_free(run);
}

struct table *table_merge_take(struct table_merge *merge, size_t rows)
{
    struct table *table = table_new(table_column(merge->heading, 0), merge->heading->columns->len);
    for (; rows && !g_sequence_is_empty(merge->runs); rows--) {
        GSequenceIter *first = g_sequence_get_begin_iter(merge->runs);
        struct run *run = g_sequence_get(first);
        for (guint column = 0; column < merge->heading->columns->len; column++)
            table_add_cell(table, &run->row[column]);
        if (read_row(merge, run))
            g_sequence_sort_changed(first, compare_runs, &merge->order);
        else
            g_sequence_remove(first);
    }
    return table;
}
