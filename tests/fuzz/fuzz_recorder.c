/* Imports the input as a Recorder trace of two ranks. It holds the metadata, the table of calls,
 * the grammar and the times, each after a length of two bytes, and none of them compressed. */
#include "format/bytes.h"
#include "importing.h"

#include <zlib.h>

extern const struct importer recorder_importer;

static struct input next_part(struct input *input)
{
    struct input length = get_bytes(input, 2);
    size_t wanted = input_left(&length) == 2 ? length.at[0] | length.at[1] << 8 : 0;
    return get_bytes(input, MIN(wanted, input_left(input)));
}

static void write_part(const char *path, struct input part)
{
    write_file(path, part.at, input_left(&part));
}

static void write_deflated(const char *path, struct input part)
{
    uLongf length = compressBound(input_left(&part));
    g_autofree uint64_t *file = g_malloc(2 * sizeof *file + length);
    compress2((uint8_t *)(file + 2), &length, part.at, input_left(&part), Z_NO_COMPRESSION);
    file[0] = length;
    file[1] = input_left(&part);
    write_file(path, file, 2 * sizeof *file + length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = input_of(data, size);
    write_file("VERSION", "3.0.0", 5);
    write_file("ug.mt", (int32_t[]){0, 0, 1}, 3 * sizeof(int32_t));
    write_part("recorder.mt", next_part(&input));
    write_deflated("recorder.cst", next_part(&input));
    write_deflated("ug.cfg", next_part(&input));
    write_part("recorder.ts", next_part(&input));
    import_and_remove(&recorder_importer, (const char *[]){".", NULL});
    return 0;
}
