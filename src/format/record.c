#include "format/record.h"

static bool blobs_are_sound(const struct record *record)
{
    const struct blob *blob = record_blobs(record);
    const struct blob *end = (const struct blob *)record_after(record);
    for (unsigned i = 0; i < record->blob_count; i++) {
        if (blob >= end || blob->kind > BLOB_LITERAL ||
            blob->length > (blob->kind == BLOB_LIST ? MAX_LIST : MAX_TEXT) ||
            blob_words(blob->kind, blob->length) > (size_t)(end - blob))
            return false;
        if (blob->kind == BLOB_TEXT && memchr(blob_content(blob), '\0', blob->length))
            return false;
        blob = blob_after(blob);
    }
    return blob == end;
}

size_t records_sound_length(const void *records, size_t length)
{
    size_t sound = 0;
    bool may_be_carried = true;
    while (length - sound >= sizeof(struct record)) {
        const struct record *record = (const void *)((const char *)records + sound);
        size_t size = (size_t)record->size * 8;
        may_be_carried &= record->carried != 0;
        if (size > length - sound || size > MAX_RECORD_BYTES ||
            record->size < RECORD_HEAD_WORDS + record->word_count || record->site >= MAX_SITES ||
            record->file >= MAX_NAMES || record->object >= MAX_NAMES ||
            record->depth >= MAX_DEPTH || record->state > CALL_FAILED ||
            (record->carried && !may_be_carried) || !blobs_are_sound(record))
            break;
        sound += size;
    }
    return sound;
}
