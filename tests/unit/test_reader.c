/* Events come back as they were written, across batches and chunks, and survive damage. */
#include "format/chunk.h"
#include "format/writer.h"
#include "random.h"
#include "scratch.h"

#include <iotrail/reader.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SIGNATURE "posix\tpwrite\twrite\tret:int@bytes\tserial:int\t:int@offset\tlabel:text"

enum { STREAMS = 3, FILES = 3000 };

/* What a call was written as, found again by its `serial` argument. */
struct expected {
    int64_t start, end, offset, bytes;
    int parent, depth, stream, file;
    enum call_state state;
    uint64_t id; /* once it has been read */
};

struct stream_state {
    struct writer_stream *stream;
    int open[MAX_DEPTH];
    int depth;
    int64_t time;
};

static char *file_name(int file)
{
    return g_strdup_printf("/data/%d/part.%04d", file % 7, file);
}

static void end_call(GRand *random, struct stream_state *state, GArray *calls)
{
    int serial = state->open[--state->depth];
    struct expected *call = &g_array_index(calls, struct expected, serial);
    call->end = state->time += (int64_t)random_below(random, 3);
    call->state = CALL_ABANDONED + (int)random_below(random, 3);
    call->bytes = (int64_t)(random_word(random) >> 1);
    writer_end(state->stream, &(struct written_call){
                                  .end = call->end,
                                  .state = call->state,
                                  .words = (int64_t[]){call->bytes, serial, call->offset},
                                  .word_count = 3,
                              });
}

static void begin_call(GRand *random, struct writer *writer, struct stream_state *state, int stream,
                       GArray *calls)
{
    int serial = (int)calls->len;
    struct expected call = {
        .start = state->time += (int64_t)random_below(random, 3),
        .offset = (int64_t)(random_word(random) >> 1),
        .parent = state->depth ? state->open[state->depth - 1] : -1,
        .depth = state->depth,
        .stream = stream,
        .file = (int)(random_word(random) % FILES),
    };
    g_array_append_val(calls, call);
    g_autofree char *name = file_name(call.file);
    writer_begin(state->stream,
                 &(struct written_call){
                     .site = writer_site(writer, SIGNATURE, "app", (uint64_t)call.file, NULL, 0),
                     .file = {.text = name},
                     .start = call.start,
                     .words = (int64_t[]){NO_VALUE, serial, call.offset},
                     .word_count = 3,
                     .blobs = &(struct written_blob){BLOB_TEXT, name, strlen(name)},
                     .blob_count = 1,
                 });
    state->open[state->depth++] = serial;
}

/* The outer calls are long: they outlast many batches and chunks, and some never end. */
static GArray *write_trace(guint32 seed, guint count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    char *error = NULL;
    struct writer *writer = writer_new("trace", 1, &error);
    assert_null(error);
    struct stream_state states[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        struct writer_process *process = writer_process(writer, "host", 100 + i);
        writer_facts(process, 0, (const char *[]){"rank", (char[]){(char)('0' + i), 0}, NULL});
        states[i] = (struct stream_state){.stream = writer_stream(process, 200 + i)};
    }
    GArray *calls = g_array_new(false, false, sizeof(struct expected));
    while (calls->len < count) {
        int stream = (int)random_below(random, STREAMS);
        struct stream_state *state = &states[stream];
        static const uint64_t odds_of_ending[] = {1, 10000, 300, 3, 2, 1};
        if (state->depth && random_below(random, odds_of_ending[state->depth]) == 0)
            end_call(random, state, calls);
        else
            begin_call(random, writer, state, stream, calls);
    }
    assert_null(writer_finish(writer));
    return calls;
}

static struct expected *expected_for(const struct iotrail_event *event, GArray *calls)
{
    int64_t serial = iotrail_event_value(event, 1).number;
    assert_in_range(serial, 0, calls->len - 1);
    return &g_array_index(calls, struct expected, serial);
}

static void check_own_fields(const struct iotrail_event *event, GArray *calls, bool is_whole)
{
    const struct expected *call = expected_for(event, calls);
    g_autofree char *name = file_name(call->file);
    assert_string_equal(event->path->text, name);
    assert_string_equal(iotrail_event_value(event, 3).text, name);
    assert_int_equal(event->site->address, call->file);
    assert_int_equal(event->tid, 200 + call->stream);
    assert_int_equal(event->depth, call->depth);
    assert_int_equal(event->offset, call->offset);
    if (!is_whole && event->outcome == IOTRAIL_OPEN)
        return;
    bool has_end = call->state >= CALL_RETURNED;
    assert_int_equal(event->outcome, call->state);
    assert_int_equal(event->bytes, has_end ? call->bytes : IOTRAIL_NONE);
    assert_int_equal(event->end_ns,
                     has_end ? event->start_ns + call->end - call->start : IOTRAIL_NONE);
}

/* Returns how many events there were. */
static guint check_events(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                          GArray *calls, bool is_whole)
{
    struct iotrail_cursor *cursor = iotrail_read(trace, filter);
    guint count = 0;
    int64_t time = 0;
    for (const struct iotrail_event *event; (event = iotrail_next(cursor)); count++) {
        struct expected *call = expected_for(event, calls);
        check_own_fields(event, calls, is_whole);
        assert_true(event->start_ns >= time);
        time = event->start_ns;
        if (event->parent)
            check_own_fields(event->parent, calls, is_whole);
        if (!is_whole)
            continue;
        assert_int_equal(event->start_ns, call->start);
        assert_true(!call->id || call->id == event->id);
        call->id = event->id;
        assert_int_equal(event->parent_id,
                         call->depth ? g_array_index(calls, struct expected, call->parent).id : 0);
        assert_true(filter || (event->parent != NULL) == (call->depth > 0));
    }
    iotrail_cursor_close(cursor);
    return count;
}

static struct iotrail_trace *open_trace(void)
{
    char *error = NULL;
    struct iotrail_trace *trace = iotrail_open("trace", &error);
    assert_null(error);
    return trace;
}

static void events_come_back_in_order_with_their_parents(void **state)
{
    (void)state;
    for (guint32 seed = 0; seed < 3; seed++) {
        g_autoptr(GArray) calls = write_trace(seed, 60000);
        struct iotrail_trace *trace = open_trace();
        assert_int_equal(iotrail_overview(trace)->calls, calls->len);
        assert_int_equal(check_events(trace, NULL, calls, true), calls->len);

        struct iotrail_filter filter = {
            .ranks = "0,2",
            .paths = (const char *[]){"/data/3", "part.0001", NULL},
            .since_ns = 20000,
            .until_ns = 30000,
        };
        guint selected = 0;
        for (guint i = 0; i < calls->len; i++) {
            const struct expected *call = &g_array_index(calls, struct expected, i);
            selected += call->stream != 1 && (call->file % 7 == 3 || call->file == 1) &&
                        call->start >= filter.since_ns && call->start < filter.until_ns;
        }
        assert_true(selected > 500);
        assert_int_equal(check_events(trace, &filter, calls, true), selected);
        assert_null(iotrail_problem(trace, 0));
        iotrail_close(trace);
        remove_tree("trace");
    }
}

static char *trace_file(void)
{
    g_autoptr(GDir) directory = g_dir_open("trace", 0, NULL);
    const char *name = g_dir_read_name(directory);
    return g_build_filename(
        "trace", g_str_has_suffix(name, ".iot") ? name : g_dir_read_name(directory), NULL);
}

static void replace_file(const char *path, const char *content, size_t length)
{
    assert_true(g_file_set_contents_full(path, content, (gssize)length,
                                         G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL));
}

static uint64_t calls_in_chunks_between(struct input file, size_t from, size_t to)
{
    const uint8_t *start = file.at;
    uint64_t calls = 0;
    struct chunk_header header;
    struct chunk_span span;
    for (struct input body; file.at < start + to && chunk_read(&file, &header, &body);)
        if (file.at > start + from && header.type == CHUNK_CALLS && chunk_read_span(&body, &span))
            calls += span.calls;
    return calls;
}

static void damage_costs_only_the_chunks_that_it_touches(void **state)
{
    (void)state;
    g_autoptr(GArray) calls = write_trace(7, 40000);
    g_autofree char *path = trace_file();
    g_autofree char *sound = NULL;
    size_t length;
    assert_true(g_file_get_contents(path, &sound, &length, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 20; round++) {
        g_autofree char *damaged = g_memdup2(sound, length);
        size_t at = random_below(random, length);
        bool is_cut = round % 2;
        damaged[at] ^= 0x10;
        replace_file(path, damaged, is_cut ? at : length);

        struct iotrail_trace *trace = open_trace();
        guint count = check_events(trace, NULL, calls, false);
        uint64_t hit =
            calls_in_chunks_between(input_of(sound, length), at, is_cut ? length : at + 1);
        assert_int_equal(count, calls->len - hit);
        assert_non_null(iotrail_problem(trace, 0));
        iotrail_close(trace);
    }
}

static void a_chunk_that_was_appended_twice_counts_once(void **state)
{
    (void)state;
    g_autoptr(GArray) calls = write_trace(8, 20000);
    g_autofree char *path = trace_file();
    g_autofree char *content = NULL;
    size_t length;
    assert_true(g_file_get_contents(path, &content, &length, NULL));
    content = g_realloc(content, 2 * length);
    memcpy(content + length, content, length);
    replace_file(path, content, 2 * length);

    struct iotrail_trace *trace = open_trace();
    assert_int_equal(check_events(trace, NULL, calls, true), calls->len);
    assert_null(iotrail_problem(trace, 0));
    iotrail_close(trace);
}

static void a_newer_format_is_refused(void **state)
{
    (void)state;
    g_array_unref(write_trace(9, 10));
    struct chunk_header header = {.magic = CHUNK_MAGIC, .version = FORMAT_VERSION + 1};
    header.checksum = (uint32_t)XXH3_64bits(&header.length, 16);
    g_autofree char *path = trace_file();
    replace_file(path, (const char *)&header, sizeof header);
    g_autofree char *error = NULL;
    assert_null(iotrail_open("trace", &error));
    assert_non_null(strstr(error, "use a newer iotrail"));
}

/* More streams are busy at once than the writer has encoders. */
static void many_streams_share_the_encoders(void **state)
{
    (void)state;
    enum { MANY = 300, CALLS = 3000 };
    char *error = NULL;
    struct writer *writer = writer_new("trace", 1, &error);
    struct writer_process *process = writer_process(writer, "host", 1);
    const struct writer_site *site = writer_site(writer, SIGNATURE, NULL, 0, NULL, 0);
    struct writer_stream *streams[MANY];
    for (int i = 0; i < MANY; i++)
        streams[i] = writer_stream(process, i);
    for (int64_t i = 0; i < MANY * CALLS; i++)
        writer_add(streams[i % MANY], &(struct written_call){site,
                                                             {.text = "/file"},
                                                             .start = i,
                                                             .end = i,
                                                             CALL_RETURNED,
                                                             .words = (int64_t[]){i},
                                                             1});
    assert_null(writer_finish(writer));

    struct iotrail_trace *trace = open_trace();
    struct iotrail_cursor *cursor = iotrail_read(trace, NULL);
    int64_t count = 0;
    for (const struct iotrail_event *event; (event = iotrail_next(cursor)); count++)
        assert_true(event->ret == count && event->tid == count % MANY && event->path->length == 5);
    assert_int_equal(count, MANY * CALLS);
    iotrail_cursor_close(cursor);
    iotrail_close(trace);
}

static void the_writer_keeps_off_an_earlier_trace(void **state)
{
    (void)state;
    g_array_unref(write_trace(9, 10));
    g_autofree char *error = NULL;
    assert_null(writer_new("trace", 1, &error));
    assert_non_null(strstr(error, "is not empty"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(events_come_back_in_order_with_their_parents),
        scratch_test(damage_costs_only_the_chunks_that_it_touches),
        scratch_test(a_chunk_that_was_appended_twice_counts_once),
        scratch_test(a_newer_format_is_refused),
        scratch_test(many_streams_share_the_encoders),
        scratch_test(the_writer_keeps_off_an_earlier_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
