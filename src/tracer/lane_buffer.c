/* The order of stores here keeps the slot consistent at every instant; see format/live.h. */
#include "tracer/clock.h"
#include "tracer/lane.h"
#include "tracer/settings.h"

static struct encoder *encoder_of(struct lane *lane)
{
    return &lane->recovery.encoder;
}

void lane_clear_sites(struct lane *lane)
{
    memset(lane->sites, 0, sizeof lane->sites);
    lane->site_count = 0;
}

void lane_abandon(struct lane *lane, unsigned depth)
{
    for (; lane->depth > depth; lane->depth--) {
        struct record *record = lane->open[lane->depth - 1].record;
        if (record->state == CALL_OPEN)
            record->state = CALL_ABANDONED;
    }
}

uint64_t lane_call_number(struct lane *lane, const struct record *record)
{
    if (record->carried)
        return record->start;
    const struct live_half *half = lane->half;
    size_t offset = (size_t)((const uint8_t *)record - half->records);
    if (offset < lane->counted.length)
        lane->counted.length = lane->counted.calls = 0;
    while (lane->counted.length < offset) {
        const struct record *earlier = (const void *)(half->records + lane->counted.length);
        if (!earlier->size) /* the lane has been disconnected under us */
            break;
        lane->counted.calls += record_is_call(earlier) && !earlier->carried;
        lane->counted.length += (size_t)earlier->size * 8;
    }
    return half->span.first_call + half->span.calls + lane->counted.calls;
}

/* Open calls have been encoded as open. Each gets a stand-in, where its outcome can be stored. */
static size_t carry_open_calls(struct lane *lane, struct live_half *to)
{
    struct record *out = (struct record *)to->records;
    for (unsigned depth = 0; depth < lane->depth; depth++) {
        const struct record *record = lane->open[depth].record;
        record_carry(out, record, lane_call_number(lane, record));
        lane->open[depth].record = out;
        out = record_after(out);
    }
    return (size_t)((uint8_t *)out - to->records);
}

static void switch_halves(struct lane *lane, size_t log_length, struct clock_point now)
{
    uint64_t generation = atomic_load(&lane->slot->generation) + 1;
    struct live_half *half = &lane->slot->halves[generation & 1];
    atomic_store_explicit(&half->length, carry_open_calls(lane, half), memory_order_relaxed);
    half->log_length = log_length;
    half->span = encoder_of(lane)->span;
    half->origin = clock_origin;
    half->latest = now;
    atomic_store(&lane->slot->generation, generation);
    lane->half = half;
    lane->counted.length = lane->counted.calls = 0;
    lane->deadline = clock_trusted_until(now);
}

void lane_open_stream(struct lane *lane)
{
    struct clock_point now = clock_point_now();
    struct chunk_span span = {
        .stream = atomic_fetch_add(&lane->process->stream_count, 1),
        .resolution_ns = settings.resolution_ns,
        .last_tick = now.ns / settings.resolution_ns,
        .wall_offset_ns = (uint64_t)host_time_now().wall_offset,
    };
    encoder_start(encoder_of(lane), lane->process->id, span);
    lane->slot->process = lane->process->id;
    lane->slot->lost = 0;
    switch_halves(lane, 0, now);
}

static struct clock_point encode(struct lane *lane)
{
    struct clock_point now = clock_point_now();
    struct timebase timebase = timebase_between(clock_origin, now, settings.resolution_ns);
    encoder_add(encoder_of(lane), lane->half->records, lane->half->length, &timebase);
    return now;
}

static bool write_chunk(struct lane *lane, unsigned flags)
{
    struct encoder *encoder = encoder_of(lane);
    encoder->span.wall_offset_ns = (uint64_t)host_time_now().wall_offset;
    long error = store_append(&settings.store, encoder_finish(encoder, flags));
    if (error) {
        lane->is_stalled = true;
        lane->deadline = 0;
        process_warn(lane->process, settings.store.trace_file.path, error);
    }
    return !error;
}

static void flush(void *argument)
{
    struct lane *lane = argument;
    if (lane->is_stalled)
        return;
    struct encoder *encoder = encoder_of(lane);
    uint8_t *before[COLUMN_COUNT];
    memcpy(before, encoder->ends, sizeof before);
    struct clock_point now = encode(lane);

    size_t log_length = 0;
    if (!encoder_is_full(encoder))
        log_length = live_log_append(lane->slot, lane->half->log_length, encoder, before);
    if (!log_length) {
        if (!write_chunk(lane, 0))
            return;
        encoder_start(encoder, lane->process->id, encoder->span);
        memset(lane->known_names, 0, sizeof lane->known_names);
        lane_clear_sites(lane);
        lane->noted_tid = 0;
    }
    switch_halves(lane, log_length, now);
}

void lane_flush(struct lane *lane)
{
    lane_run(lane, flush, lane);
}

bool lane_close_stream(struct lane *lane)
{
    /* A loss is stated by whoever recovers the slot. */
    if (lane->is_stalled || lane->slot->lost)
        return false;
    encode(lane);
    return write_chunk(lane, CHUNK_LAST);
}
