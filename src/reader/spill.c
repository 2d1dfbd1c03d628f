#include "reader/spill.h"

#include "format/record.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

enum { BLOCK_BYTES = 256 << 10, NAMES = 3 };

struct spill {
    FILE *file;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

struct block_header {
    uint32_t length, stored;
};

/* A block holds, for each event: the struct, whose pointers to the trace stay true; the record; and
 * each name that it has, with its text. Each is padded to whole words. */
struct spilled_run {
    struct spill *spill;
    off_t next, end;
    GByteArray *block;
    size_t at;
    int error;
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

struct spill *spill_new(void)
{
    FILE *file = nameless_file();
    if (!file)
        return NULL;
    struct spill *spill = g_new(struct spill, 1);
    *spill = (struct spill){file, ZSTD_createCCtx(), ZSTD_createDCtx()};
    return spill;
}

void spill_free(struct spill *spill)
{
    fclose(spill->file);
    ZSTD_freeCCtx(spill->compressor);
    ZSTD_freeDCtx(spill->decompressor);
    g_free(spill);
}

static void add(GByteArray *block, const void *bytes, size_t length)
{
    g_byte_array_append(block, bytes, (guint)length);
    if (length % 8)
        g_byte_array_append(block, (const uint8_t[8]){0}, 8 - length % 8);
}

static void add_event(GByteArray *block, const struct iotrail_event *event)
{
    const struct iotrail_name *names[NAMES] = {event->path, event->object, event->new_path};
    add(block, event, sizeof *event);
    add(block, event->record, (size_t)((const struct record *)event->record)->size * 8);
    for (int i = 0; i < NAMES; i++) {
        if (names[i]) {
            add(block, names[i], sizeof *names[i]);
            add(block, names[i]->text, names[i]->length + 1);
        }
    }
}

static bool write_block(struct spill *spill, GByteArray *block)
{
    size_t room = ZSTD_compressBound(block->len);
    g_autofree void *packed = g_malloc(room);
    struct block_header header = {
        block->len,
        (uint32_t)ZSTD_compressCCtx(spill->compressor, packed, room, block->data, block->len, 1)};
    g_byte_array_set_size(block, 0);
    return fwrite(&header, sizeof header, 1, spill->file) == 1 &&
           fwrite(packed, header.stored, 1, spill->file) == 1 && fflush(spill->file) == 0;
}

struct spilled_run *spill_write(struct spill *spill, struct iotrail_cursor *cursor)
{
    off_t start = ftello(spill->file);
    g_autoptr(GByteArray) block = g_byte_array_new();
    for (const struct iotrail_event *event; (event = iotrail_next(cursor));) {
        add_event(block, event);
        if (block->len >= BLOCK_BYTES && !write_block(spill, block))
            return NULL;
    }
    if (block->len && !write_block(spill, block))
        return NULL;
    struct spilled_run *run = g_new(struct spilled_run, 1);
    *run =
        (struct spilled_run){spill, start, ftello(spill->file), .block = g_steal_pointer(&block)};
    return run;
}

static bool read_exactly(struct spilled_run *run, void *bytes, size_t length)
{
    errno = EIO;
    if (pread(fileno(run->spill->file), bytes, length, run->next) != (ssize_t)length)
        run->error = errno;
    run->next += (off_t)length;
    return !run->error;
}

static bool read_block(struct spilled_run *run)
{
    struct block_header header;
    if (run->next == run->end || !read_exactly(run, &header, sizeof header))
        return false;
    g_autofree void *packed = g_malloc(header.stored);
    g_byte_array_set_size(run->block, header.length);
    run->at = 0;
    if (read_exactly(run, packed, header.stored) &&
        ZSTD_decompressDCtx(run->spill->decompressor, run->block->data, header.length, packed,
                            header.stored) != header.length)
        run->error = EIO;
    return !run->error;
}

static void *take(struct spilled_run *run, size_t length)
{
    void *bytes = run->block->data + run->at;
    run->at += (length + 7) / 8 * 8;
    return bytes;
}

const struct iotrail_event *spilled_run_next(struct spilled_run *run)
{
    if (run->at == run->block->len && !read_block(run))
        return NULL;
    struct iotrail_event *event = take(run, sizeof *event);
    const struct record *record = take(run, 0);
    event->record = take(run, (size_t)record->size * 8);
    event->parent = NULL;
    const struct iotrail_name **names[NAMES] = {&event->path, &event->object, &event->new_path};
    for (int i = 0; i < NAMES; i++) {
        if (*names[i]) {
            struct iotrail_name *name = take(run, sizeof *name);
            name->text = take(run, name->length + 1);
            *names[i] = name;
        }
    }
    return event;
}

int spilled_run_free(struct spilled_run *run)
{
    int error = run->error;
    g_byte_array_unref(run->block);
    g_free(run);
    return error;
}
