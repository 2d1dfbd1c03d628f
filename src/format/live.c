#include "format/live.h"

#include "format/facts.h"

enum { SNAPSHOT_TRIES = 1000 };

size_t live_log_append(struct live_slot *slot, size_t length, const struct encoder *encoder,
                       uint8_t *const before[COLUMN_COUNT])
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t gained = (size_t)(encoder->ends[column] - before[column]);
        if (length + VARINT_MAX + gained > LIVE_LOG_BYTES)
            return 0;
        uint8_t *out = put_varint(slot->log + length, gained);
        length = (size_t)((uint8_t *)mempcpy(out, before[column], gained) - slot->log);
    }
    return length;
}

/* Copies the current half and the log, again if the thread switched halves meanwhile. */
static bool snapshot(const struct live_slot *slot, struct recovery *recovery)
{
    struct live_half *copy = &recovery->half;
    for (int tries = 0; tries < SNAPSHOT_TRIES; tries++) {
        uint64_t generation = atomic_load(&slot->generation);
        if (!generation)
            return false;
        const struct live_half *half = &slot->halves[generation & 1];
        uint64_t length = atomic_load(&half->length);
        memcpy(copy, half, offsetof(struct live_half, records));
        bool fits = length <= LIVE_BATCH_BYTES && copy->log_length <= LIVE_LOG_BYTES;
        if (fits) {
            copy->length = length;
            memcpy(copy->records, half->records, length);
            memcpy(recovery->log, slot->log, copy->log_length);
        }
        atomic_thread_fence(memory_order_acquire);
        if (atomic_load(&slot->generation) == generation)
            return fits && copy->span.resolution_ns;
    }
    return false;
}

static bool replay_log(struct encoder *encoder, struct input log)
{
    while (input_left(&log) && !log.overrun) {
        for (int column = 0; column < COLUMN_COUNT; column++) {
            struct input gained = get_bytes(&log, get_varint(&log));
            encoder->ends[column] = mempcpy(encoder->ends[column], gained.at, input_left(&gained));
        }
    }
    return !log.overrun;
}

static bool report_lost(uint64_t process, uint64_t stream, uint64_t lost, chunk_consumer *consume,
                        void *context)
{
    char memory[128];
    struct facts facts = facts_begin(memory, sizeof memory);
    facts_add_number(&facts, "stream", (int64_t)stream);
    facts_add_number(&facts, "lost", (int64_t)lost);
    return consume(context, input_of(memory, facts_seal(&facts, process)));
}

bool live_recover(const struct live_slot *slot, struct recovery *recovery, chunk_consumer *consume,
                  void *context)
{
    uint64_t process = slot->process;
    uint64_t lost = slot->lost;
    /* A slot that changed hands was emptied into the trace file first. */
    if (!snapshot(slot, recovery) || slot->process != process)
        return true;
    const struct live_half *half = &recovery->half;
    struct encoder *encoder = &recovery->encoder;

    if (half->span.records) {
        encoder_start(encoder, process, half->span);
        encoder->span = half->span;
        if (replay_log(encoder, input_of(recovery->log, half->log_length)) &&
            !consume(context, encoder_finish(encoder, 0)))
            return false;
    }

    struct timebase timebase =
        timebase_between(half->origin, half->latest, half->span.resolution_ns);
    size_t sound = records_sound_length(half->records, half->length);
    unsigned flags = half->span.records ? CHUNK_CONTINUED : 0;
    if (sound == half->length)
        flags |= CHUNK_LAST;
    encoder_start(encoder, process, half->span);
    encoder_add(encoder, half->records, sound, &timebase);
    return consume(context, encoder_finish(encoder, flags)) &&
           (!lost || report_lost(process, half->span.stream, lost, consume, context));
}
