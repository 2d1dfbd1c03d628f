/* A trace in another tool's format. A new format defines one of these, and cuts its
 * work into parts, whose makers cli/ranks.c lists. */
#pragma once

#include "model/arguments.h"
#include "model/parts.h"

struct export_job {
    struct iotrail_trace *trace;
    const struct iotrail_filter *filter;
    char *path;           /* an empty file or directory */
    unsigned max_streams; /* for CTF; 0 if not given */
};

struct exporter {
    const char *name;
    bool writes_directory;
    void (*before_mpi)(void); /* or NULL */
    /* Returns NULL, or why it failed, for g_free. */
    char *(*write)(const struct export_job *job);
};

static inline char *failure_of(int error)
{
    return error ? g_strdup(g_strerror(error)) : NULL;
}

/* An argument as put_argument has it. The text lasts until `scratch` is used again. */
static inline const char *argument_text(struct output *scratch, struct argument_printer *printer,
                                        const struct iotrail_event *event, int parameter)
{
    scratch->at = scratch->start;
    put_argument(scratch, printer, event, parameter);
    put_char(scratch, '\0');
    return scratch->start;
}

extern const struct exporter perfetto_exporter, ctf_exporter, otf2_exporter, parquet_exporter;
extern const struct part_maker perfetto_maker, ctf_class_maker, ctf_stream_maker, otf2_maker,
    parquet_maker;
