/* What the rows of stdio.calls cannot say. */
#pragma once

#include "tracer/layers/posix.h"

#include <stdio.h>

/* -1 for a stream in memory. This is fileno, without the call or the errno. */
ALWAYS_INLINE int stream_fd(const FILE *stream)
{
    enum { IS_FILE = 0x2000 };
    return stream && stream->_flags & IS_FILE ? stream->_fileno : -1;
}

/* Changes whenever the stream is used, also by the inline forms of getc and putc. */
ALWAYS_INLINE uintptr_t stream_state(const FILE *stream)
{
    return (uintptr_t)stream + (uintptr_t)stream->_IO_read_ptr +
           3 * (uintptr_t)stream->_IO_write_ptr;
}

ALWAYS_INLINE struct description *use_stream(struct call *call, const FILE *stream)
{
    int fd = stream_fd(stream);
    struct description *description = use_data_descriptor(call, fd);
    if (unlikely(!description->is_buffered) && description->kind == KIND_SEEKABLE)
        description->is_buffered = true;
    call->is_recorded &= fd >= 0 || !stream;
    return description;
}

int64_t stream_offset_slowly(const struct process *process, struct description *description,
                             FILE *stream);

/* Null where others share the file's position or it appends: where buffered bytes land is then
 * decided only when they are flushed. */
ALWAYS_INLINE int64_t stream_offset(const struct call *call, struct description *description,
                                    FILE *stream)
{
    if (unlikely(!call->is_recorded || !stream))
        return NO_VALUE;
    if (likely(description->stream_state == stream_state(stream) &&
               is_private(description, call->process)))
        return description->stream_position;
    return stream_offset_slowly(call->process, description, stream);
}

/* `moved` is NO_VALUE if that is not known to the byte. */
ALWAYS_INLINE void stream_advance(struct description *description, const FILE *stream,
                                  int64_t offset, int64_t moved)
{
    if (offset == NO_VALUE)
        return;
    description->stream_position = offset + moved;
    description->stream_state = moved == NO_VALUE ? 0 : stream_state(stream);
}

/* Returns where the stream now is. */
int64_t stream_moved(const struct call *call, struct description *description, FILE *stream);

int64_t stream_scan_start(const struct call *call, struct description *description, FILE *stream);
int64_t stream_scanned(FILE *stream, int64_t start);

/* How many bytes fgets took from `start` on. They may hold a NUL. */
ALWAYS_INLINE int64_t line_length(FILE *stream, const char *line, int size, int64_t start)
{
    int64_t length = (int64_t)strlen(line);
    if (likely((length && line[length - 1] == '\n') || length == size - 1))
        return length;
    int64_t scanned = stream_scanned(stream, start);
    return scanned == NO_VALUE ? length : scanned;
}

/* The flags of `open` that a mode of `fopen` stands for. */
int stream_flags(const char *mode);
void opened_stream(const struct call *call, FILE *stream, struct argument path, const char *mode);
