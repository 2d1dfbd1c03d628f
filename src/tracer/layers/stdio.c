#include "tracer/layers/stdio.h"

#include "tracer/libc.h"

static int64_t stream_tell(FILE *stream)
{
    int saved_errno = errno;
    off_t offset = REAL(ftello)(stream);
    errno = saved_errno;
    return offset < 0 ? NO_VALUE : offset;
}

int64_t stream_offset_slowly(const struct process *process, struct description *description,
                             FILE *stream)
{
    if (description->kind != KIND_SEEKABLE || description->appends)
        return NO_VALUE;
    description_note_user(description);
    if (!is_private(description, process))
        return NO_VALUE;
    return description->stream_state == stream_state(stream) ? description->stream_position
                                                             : stream_tell(stream);
}

int64_t stream_moved(const struct call *call, struct description *description, FILE *stream)
{
    if (description->kind != KIND_SEEKABLE)
        return NO_VALUE;
    description->stream_state = 0;
    int64_t offset = call->failed ? NO_VALUE : stream_offset(call, description, stream);
    stream_advance(description, stream, offset, 0);
    return offset;
}

int64_t stream_scan_start(const struct call *call, struct description *description, FILE *stream)
{
    int64_t offset = stream_offset(call, description, stream);
    bool must_ask = offset == NO_VALUE && call->is_recorded && description->kind == KIND_SEEKABLE;
    return must_ask ? stream_tell(stream) : offset;
}

int64_t stream_scanned(FILE *stream, int64_t start)
{
    int64_t end = start == NO_VALUE ? NO_VALUE : stream_tell(stream);
    return end == NO_VALUE ? NO_VALUE : end - start;
}

int stream_flags(const char *mode)
{
    if (text_argument(mode).kind == BLOB_NULL)
        return 0;
    size_t length = strcspn(mode, ",");
    int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);
    if (memchr(mode, '+', length))
        flags = (flags & ~O_ACCMODE) | O_RDWR;
    return flags | (memchr(mode, 'x', length) ? O_EXCL : 0) |
           (memchr(mode, 'e', length) ? O_CLOEXEC : 0);
}

void opened_stream(const struct call *call, FILE *stream, struct argument path, const char *mode)
{
    if (!stream)
        return;
    struct description *description = descriptor_open(call->process, stream_fd(stream),
                                                      name_of_path(call, path), stream_flags(mode));
    if (*mode == 'a')
        description->position = NO_VALUE;
    else
        stream_advance(description, stream, 0, 0);
}
