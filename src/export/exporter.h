/* A trace in another tool's format. A new format is one file that defines one of these. */
#pragma once

#include <iotrail/reader.h>

struct export_job {
    struct iotrail_trace *trace;
    const struct iotrail_filter *filter;
    const char *path;     /* an empty file or directory */
    unsigned max_streams; /* for CTF; 0 if not given */
};

struct exporter {
    const char *name;
    bool writes_directory;
    /* Returns NULL, or why it failed, for g_free. */
    char *(*write)(const struct export_job *job);
};

extern const struct exporter perfetto_exporter, ctf_exporter, otf2_exporter, parquet_exporter;
