/* Darshan's DXT records, from the text that darshan-dxt-parser prints. */
#include "import/facts.h"
#include "import/lanes.h"
#include "import/strays.h"

#define PARSER "darshan-dxt-parser"

enum {
    RESOLUTION_NS = 1000,
    LOG_MAGIC = 6567223, /* after a version of 8 bytes */
    SEARCHED_BYTES = 1 << 20,
};

enum module { MODULE_MPIIO, MODULE_POSIX, MODULE_COUNT };

struct segment {
    int64_t start, end, offset, length;
    const char *path;
    bool writes;
};

struct rank {
    int number;
    const char *host;
    GArray *segments[MODULE_COUNT];
};

struct job {
    struct import *import;
    GStringChunk *texts;
    GHashTable *ranks;
    struct strays strays;
    const char *command, *path, *host;
    int64_t start, size;
    int64_t announced, found; /* segments */
    bool is_partial;
    const struct writer_site *sites[MODULE_COUNT][2];
};

static bool is_binary(GBytes *content)
{
    uint64_t magic = 0;
    if (g_bytes_get_size(content) >= 2 * sizeof magic)
        memcpy(&magic, (const char *)g_bytes_get_data(content, NULL) + 8, sizeof magic);
    return magic == LOG_MAGIC || GUINT64_SWAP_LE_BE(magic) == LOG_MAGIC;
}

static bool recognises(const struct import_input *input)
{
    if (!input->content)
        return false;
    for (struct span text = span_head(span_of_file(input->content), SEARCHED_BYTES);
         span_length(text);) {
        struct span line = take_line(&text);
        take_blanks(&line);
        if (take(&line, "# darshan log version:") || take(&line, "# DXT, file_id:"))
            return true;
    }
    return is_binary(input->content);
}

/* Reading */

static void rank_free(void *pointer)
{
    struct rank *rank = pointer;
    for (int module = 0; module < MODULE_COUNT; module++)
        g_array_unref(rank->segments[module]);
    g_free(rank);
}

static struct rank *rank_numbered(struct job *job, int number)
{
    struct rank *rank = g_hash_table_lookup(job->ranks, GINT_TO_POINTER(number));
    if (rank)
        return rank;
    rank = g_new(struct rank, 1);
    *rank = (struct rank){.number = number, .host = job->host ? job->host : UNKNOWN_HOST};
    for (int module = 0; module < MODULE_COUNT; module++)
        rank->segments[module] = g_array_new(false, false, sizeof(struct segment));
    g_hash_table_insert(job->ranks, GINT_TO_POINTER(number), rank);
    return rank;
}

static const char *keep(struct job *job, struct span text)
{
    g_autofree char *copy = span_copy(span_head(text, MAX_TEXT));
    return *copy ? g_string_chunk_insert_const(job->texts, copy) : NULL;
}

static void read_comment(struct job *job, struct span line)
{
    int64_t count;
    if (take(&line, "DXT, file_id:") && take_through(&line, "file_name: ")) {
        job->path = keep(job, line);
    } else if (take(&line, "DXT, rank:") && take_through(&line, "hostname: ")) {
        job->host = keep(job, line);
    } else if (take(&line, "DXT, write_count: ")) {
        do
            job->announced += take_digits(&line, &count) ? count : 0;
        while (take_through(&line, "read_count: "));
    } else if (take(&line, "exe: ")) {
        job->command = keep(job, line);
    } else if (take(&line, "start_time: ")) {
        take_seconds(&line, &job->start);
    } else if (take(&line, "nprocs: ")) {
        take_digits(&line, &job->size);
    } else if (span_find(line, "contains incomplete data")) {
        job->is_partial = true;
    }
}

static struct span take_column(struct span *line)
{
    take_blanks(line);
    struct span column = {line->at, line->at};
    while (column.end < line->end && *column.end != ' ' && *column.end != '\t')
        column.end++;
    line->at = column.end;
    return column;
}

static bool take_count(struct span *line, int64_t *count)
{
    struct span column = take_column(line);
    return take_number(&column, count) && !span_length(column);
}

/* A call that began before Darshan did has a negative time. */
static int take_time(struct span *line, int64_t *ns)
{
    struct span column = take_column(line);
    bool negative = take(&column, "-");
    int decimals = take_seconds(&column, ns);
    *ns = negative ? -*ns : *ns;
    return span_length(column) ? -1 : decimals;
}

static bool read_segment(struct job *job, struct span line)
{
    struct span module = take_column(&line);
    struct segment segment = {.path = job->path};
    int64_t rank;
    int64_t index;
    if (!(span_is(module, "X_POSIX") || span_is(module, "X_MPIIO")) || !take_count(&line, &rank) ||
        rank < 0 || rank >= INT32_MAX)
        return false;
    struct span op = take_column(&line);
    segment.writes = span_is(op, "write");
    if (!(segment.writes || span_is(op, "read")) || !take_count(&line, &index) ||
        !take_count(&line, &segment.offset) || !take_count(&line, &segment.length))
        return false;
    /* A line that is cut inside its end has fewer decimals there. */
    int decimals = take_time(&line, &segment.start);
    if (decimals < 0 || take_time(&line, &segment.end) < decimals)
        return false;
    segment.end = MAX(segment.end, segment.start);
    GArray **segments = rank_numbered(job, (int)rank)->segments;
    g_array_append_val(segments[span_is(module, "X_POSIX") ? MODULE_POSIX : MODULE_MPIIO], segment);
    job->found++;
    return true;
}

static void read_text(struct job *job, const char *path, struct span text)
{
    for (uint64_t number = 1; span_length(text); number++) {
        struct span line = take_line(&text);
        take_blanks(&line);
        if (take(&line, "#")) {
            take_blanks(&line);
            read_comment(job, line);
        } else if (span_length(line) && !read_segment(job, line)) {
            strays_add(&job->strays, path, number, line);
        }
    }
}

static bool read_binary(struct job *job, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    char *command[] = {PARSER, "--show-incomplete", absolute, NULL};
    g_autofree char *text = NULL;
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &text, &complaint,
                      &status, NULL))
        return import_fail(job->import,
                           "%s is a binary Darshan log; put " PARSER " from darshan-util in PATH, "
                           "or import what that prints",
                           path);
    if (status)
        return import_fail(job->import, PARSER " cannot read %s: %.*s", path,
                           (int)strcspn(complaint, "\n"), complaint);
    read_text(job, path, span_of(text));
    return true;
}

/* Writing */

static void put_segment(void (*put)(struct writer_stream *, const struct written_call *),
                        struct writer_stream *stream, const struct job *job, enum module module,
                        const struct segment *segment)
{
    const int64_t words[] = {NO_VALUE, segment->offset, segment->length};
    put(stream, &(struct written_call){
                    .site = job->sites[module][segment->writes],
                    .file.text = segment->path,
                    .start = job->start + segment->start,
                    .end = job->start + segment->end,
                    .state = CALL_RETURNED,
                    .words = words,
                    .word_count = COUNT_OF(words),
                });
}

static bool contains(const struct segment *outer, const struct segment *inner)
{
    return outer->path == inner->path && outer->start <= inner->start && inner->end <= outer->end;
}

static int compare_segments(const void *a, const void *b)
{
    const struct segment *left = a;
    const struct segment *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->end > right->end) - (left->end < right->end);
}

/* A POSIX segment goes inside the MPI-IO segment whose time it lies in. Where the printed times fit
 * two, the first takes as many bytes as it moved itself. */
static void write_segments(const struct job *job, struct lanes *lanes, GArray *mpiio, GArray *posix)
{
    const struct segment *inner = (const void *)posix->data;
    guint next = 0;
    for (guint i = 0; i < mpiio->len; i++) {
        const struct segment *outer = &g_array_index(mpiio, struct segment, i);
        for (; next < posix->len && inner[next].start <= outer->start &&
               !contains(outer, &inner[next]) && inner[next].end <= outer->end;
             next++)
            put_segment(writer_add, lane_for(lanes, inner[next].start, inner[next].end), job,
                        MODULE_POSIX, &inner[next]);

        struct writer_stream *stream = lane_for(lanes, outer->start, outer->end);
        put_segment(writer_begin, stream, job, MODULE_MPIIO, outer);
        int64_t reached = outer->start;
        for (int64_t bytes = 0; next < posix->len && contains(outer, &inner[next]); next++) {
            if (inner[next].start < reached ||
                (bytes >= outer->length && i + 1 < mpiio->len && contains(outer + 1, &inner[next])))
                break;
            put_segment(writer_add, stream, job, MODULE_POSIX, &inner[next]);
            bytes += inner[next].length;
            reached = inner[next].end;
        }
        put_segment(writer_end, stream, job, MODULE_MPIIO, outer);
    }
    for (; next < posix->len; next++)
        put_segment(writer_add, lane_for(lanes, inner[next].start, inner[next].end), job,
                    MODULE_POSIX, &inner[next]);
}

static void write_rank(const struct job *job, const struct rank *rank, bool is_first)
{
    struct lanes lanes = {.process = writer_process(job->import->writer, rank->host, 0)};
    GPtrArray *facts = fact_list_new();
    fact_list_add(facts, "source", "darshan");
    fact_list_add_number(facts, "rank", rank->number);
    /* Ranks that did no I/O have no records, and must not be taken for missing. */
    if (job->size == g_hash_table_size(job->ranks))
        fact_list_add_number(facts, "size", job->size);
    g_auto(GStrv) words = g_strsplit(job->command ? job->command : "", " ", MAX_LIST);
    for (char **word = words; *word; word++) {
        if (word == words)
            fact_list_add(facts, "exe", *word);
        fact_list_add(facts, "arg", *word);
    }
    if (is_first && job->is_partial)
        fact_list_add(facts, "blind",
                      "Darshan ran out of memory and dropped DXT records; raise its MODMEM");
    fact_list_state(facts, lanes.process, job->start);

    for (int module = 0; module < MODULE_COUNT; module++)
        g_array_sort(rank->segments[module], compare_segments);
    write_segments(job, &lanes, rank->segments[MODULE_MPIIO], rank->segments[MODULE_POSIX]);
    lanes_close(&lanes);
}

static int compare_ranks(const void *a, const void *b)
{
    return ((const struct rank *)a)->number - ((const struct rank *)b)->number;
}

static bool write_job(struct job *job, const char *path)
{
    static const char *const layers[] = {[MODULE_MPIIO] = "mpiio", [MODULE_POSIX] = "posix"};
    if (!job->found)
        return import_fail(job->import,
                           "%s holds no DXT records; run the job with DXT_ENABLE_IO_TRACE=1, and "
                           "import its log or what " PARSER " --show-incomplete prints",
                           path);
    if (job->found < job->announced)
        import_note(job->import, "%s announces %" G_GINT64_FORMAT " more segments than it holds",
                    path, job->announced - job->found);
    if (!import_start(job->import, RESOLUTION_NS))
        return false;
    for (int module = 0; module < MODULE_COUNT; module++) {
        for (int writes = 0; writes < 2; writes++) {
            const char *op = writes ? "write" : "read";
            g_autofree char *signature = g_strjoin("\t", layers[module], op, op, "ret:int",
                                                   "offset:int@offset", "length:int@bytes", NULL);
            job->sites[module][writes] =
                writer_site(job->import->writer, signature, NULL, 0, NULL, 0);
        }
    }
    g_autoptr(GList) ranks = g_list_sort(g_hash_table_get_values(job->ranks), compare_ranks);
    for (const GList *link = ranks; link; link = link->next)
        write_rank(job, link->data, link == ranks);
    return true;
}

static bool read_job(struct import *import, const struct import_input *input, size_t count)
{
    if (count > 1 || !input->content)
        return import_fail(import, "a Darshan log is one job; name one file");
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_autoptr(GHashTable) ranks = g_hash_table_new_full(NULL, NULL, NULL, rank_free);
    struct job job = {.import = import, .texts = texts, .ranks = ranks};
    if (!is_binary(input->content)) {
        g_autoptr(GBytes) plain = plain_text(input->content, false);
        read_text(&job, input->path, span_of_file(plain));
    } else if (!read_binary(&job, input->path)) {
        return false;
    }
    strays_report(&job.strays, import);
    return write_job(&job, input->path);
}

const struct importer darshan_importer = {"darshan", recognises, read_job};
