#include "reader/copies.h"

#include "reader/spill.h"
#include "reader/trace.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { MOST_IN_MEMORY = 16 << 20, SEGMENT_BYTES = 32 << 20 };

_Static_assert((int)MAX_CHUNK_BYTES <= SEGMENT_BYTES, "a chunk fits any new segment");

static void unmap_segment(void *start)
{
    munmap(start, SEGMENT_BYTES);
}

/* The room is claimed first, because a store into a mapping cannot fail gracefully. */
static struct mapped_file *new_segment(struct copies *copies)
{
    if (!copies->file && !(copies->file = nameless_file()))
        return NULL;
    int fd = fileno(copies->file);
    void *start =
        posix_fallocate(fd, copies->file_bytes, SEGMENT_BYTES)
            ? MAP_FAILED
            : mmap(NULL, SEGMENT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, copies->file_bytes);
    if (start == MAP_FAILED)
        return NULL;
    copies->file_bytes += SEGMENT_BYTES;
    GBytes *bytes = g_bytes_new_with_free_func(start, SEGMENT_BYTES, unmap_segment, start);
    return trace_add_mapped_file(copies->trace, trace_keep(copies->trace, bytes));
}

struct input copies_add(struct copies *copies, struct input chunk, struct mapped_file **file)
{
    size_t length = input_left(&chunk);
    if (copies->segment ? copies->used + length > SEGMENT_BYTES
                        : copies->bytes_in_memory > MOST_IN_MEMORY) {
        copies->segment = new_segment(copies);
        copies->used = copies->bytes_in_memory = 0;
    }
    *file = copies->segment;
    if (!*file) {
        copies->bytes_in_memory += length;
        return trace_keep(copies->trace, g_bytes_new(chunk.at, length));
    }
    struct input copy =
        input_of(memcpy((uint8_t *)(*file)->content.at + copies->used, chunk.at, length), length);
    copies->used += length;
    trace_drop_pages(copies->trace, *file, copy);
    return copy;
}

void copies_end(struct copies *copies)
{
    g_clear_pointer(&copies->file, fclose);
}
