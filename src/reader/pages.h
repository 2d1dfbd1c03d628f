/* The pages of a large trace would all stay resident, if those that were read were not dropped. */
#pragma once

#include "format/bytes.h"

struct iotrail_trace;

struct mapped_file {
    struct input content;
    _Atomic bool was_read;
};

struct mapped_file *trace_add_mapped_file(struct iotrail_trace *trace, struct input content);

/* `file` is NULL for bytes that are not mapped. */
void trace_drop_pages(struct iotrail_trace *trace, struct mapped_file *file, struct input read);
