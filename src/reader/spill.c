/* An event is stored flat, as its differences from the one before it: a byte says which of 8 words
 * changed, and a varint for each by how much. */
#include "reader/spill.h"

#include "reader/flat_event.h"
#include "reader/trace.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum { BLOCK_BYTES = 32 << 10, GROUP = 8 };

struct block {
    off_t start;
    size_t length;
};

struct spilled_run {
    struct spill *spill;
    GArray *blocks;
    guint next_block;
    GByteArray *bytes;
    struct input rest; /* of `bytes` */
    uint64_t *previous, *current;
    size_t capacity; /* of both, in whole groups */
};

struct spill {
    struct iotrail_trace *trace;
    FILE *file;
    _Atomic off_t end;
    atomic_int error;
    size_t run_count;
    struct spilled_run runs[];
};

FILE *nameless_file(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "iotrail-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+b");
}

char *no_room_line(int error)
{
    return g_strdup_printf(
        "cannot keep a temporary file in %s: %s; set TMPDIR to a directory with room",
        g_get_tmp_dir(), g_strerror(error));
}

void report_no_room(struct iotrail_trace *trace, int error)
{
    /* Not by trace_report, which may have had its fill of lesser problems. */
    g_mutex_lock(&trace->lock);
    if (!atomic_exchange(&trace->lacked_room, true))
        g_ptr_array_add(trace->problems, no_room_line(error));
    g_mutex_unlock(&trace->lock);
}

bool has_lacked_room(const struct iotrail_trace *trace)
{
    return trace->lacked_room;
}

static void fail(struct spill *spill, int error)
{
    if (!atomic_exchange(&spill->error, error))
        report_no_room(spill->trace, error);
}

struct spill *spill_new(struct iotrail_trace *trace, size_t run_count)
{
    struct spill *spill = g_malloc(sizeof *spill + run_count * sizeof *spill->runs);
    *spill = (struct spill){trace, nameless_file(), .run_count = run_count};
    if (!spill->file)
        fail(spill, errno);
    for (size_t i = 0; i < run_count; i++)
        spill->runs[i] = (struct spilled_run){
            spill, g_array_new(false, false, sizeof(struct block)), .bytes = g_byte_array_new()};
    return spill;
}

void spill_free(struct spill *spill)
{
    for (struct spilled_run *run = spill->runs; run < spill->runs + spill->run_count; run++) {
        g_array_unref(run->blocks);
        g_byte_array_unref(run->bytes);
        g_free(run->previous);
        g_free(run->current);
    }
    g_clear_pointer(&spill->file, fclose);
    g_free(spill);
}

int spill_error(const struct spill *spill)
{
    return spill->error;
}

size_t spill_run_count(const struct spill *spill)
{
    return spill->run_count;
}

struct spilled_run *spill_run(struct spill *spill, size_t index)
{
    return &spill->runs[index];
}

static NEVER_INLINE void make_room(struct spilled_run *run, size_t words)
{
    size_t capacity = (words + GROUP - 1) / GROUP * GROUP;
    run->previous = g_renew(uint64_t, run->previous, capacity);
    run->current = g_renew(uint64_t, run->current, capacity);
    memset(run->previous + run->capacity, 0, (capacity - run->capacity) * sizeof(uint64_t));
    run->capacity = capacity;
    g_byte_array_set_size(run->bytes,
                          MAX(run->bytes->len, BLOCK_BYTES + (capacity + 1) * (VARINT_MAX + 1)));
}

static uint8_t *put_differences(uint8_t *out, uint64_t *previous, const uint64_t *words,
                                size_t count)
{
    out = put_varint(out, count);
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned changed = 0;
        for (size_t i = 0; i < MIN(GROUP, count - first); i++)
            changed |= (unsigned)(words[first + i] != previous[first + i]) << i;
        for (*out++ = (uint8_t)changed; changed; changed &= changed - 1) {
            size_t i = first + (size_t)__builtin_ctz(changed);
            out = put_varint(out, zigzag(words[i] - previous[i]));
            previous[i] = words[i];
        }
    }
    return out;
}

static void write_block(struct spilled_run *run, size_t length)
{
    struct spill *spill = run->spill;
    struct block block = {atomic_fetch_add(&spill->end, (off_t)length), length};
    errno = ENOSPC;
    if (pwrite(fileno(spill->file), run->bytes->data, length, block.start) == (ssize_t)length)
        g_array_append_val(run->blocks, block);
    else
        fail(spill, errno);
}

void spilled_run_write(struct spilled_run *run, struct iotrail_cursor *cursor)
{
    size_t length = 0;
    for (const struct iotrail_event *event; !run->spill->error && (event = iotrail_next(cursor));) {
        size_t count = flat_event_words(event);
        if (unlikely(count > run->capacity))
            make_room(run, count);
        flat_event_put(run->current, event);
        uint8_t *start = run->bytes->data;
        length =
            (size_t)(put_differences(start + length, run->previous, run->current, count) - start);
        if (length >= BLOCK_BYTES) {
            write_block(run, length);
            length = 0;
        }
    }
    if (length)
        write_block(run, length);
    if (run->previous)
        memset(run->previous, 0, run->capacity * sizeof(uint64_t));
}

static NEVER_INLINE bool read_block(struct spilled_run *run)
{
    if (run->next_block == run->blocks->len || run->spill->error)
        return false;
    struct block block = g_array_index(run->blocks, struct block, run->next_block++);
    errno = EIO;
    if (pread(fileno(run->spill->file), run->bytes->data, block.length, block.start) !=
        (ssize_t)block.length) {
        fail(run->spill, errno);
        return false;
    }
    run->rest = input_of(run->bytes->data, block.length);
    return true;
}

const struct iotrail_event *spilled_run_next(struct spilled_run *run)
{
    if (unlikely(!input_left(&run->rest)) && !read_block(run))
        return NULL;
    struct input rest = run->rest;
    size_t count = get_varint(&rest);
    for (uint64_t *group = run->previous; group < run->previous + count; group += GROUP)
        for (unsigned changed = get_byte(&rest); changed; changed &= changed - 1)
            group[__builtin_ctz(changed)] += unzigzag(get_varint(&rest));
    run->rest = rest;
    uint64_t *words = memcpy(run->current, run->previous, count * sizeof *words);
    return flat_event_take(&words);
}
