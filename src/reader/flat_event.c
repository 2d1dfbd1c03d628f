/* The struct, whose pointers to the trace stay true; each name that it has, with its text; and the
 * record. Pointers that would not stay true only say whether there is a name. */
#include "reader/flat_event.h"

#include "base/compiler.h"
#include "format/record.h"

#include <string.h>

enum {
    EVENT_WORDS = sizeof(struct iotrail_event) / 8,
    NAME_WORDS = sizeof(struct iotrail_name) / 8
};

static const struct iotrail_name has_name;

static size_t name_words(const struct iotrail_name *name)
{
    return name ? NAME_WORDS + name->length / 8 + 1 : 0;
}

size_t flat_event_words(const struct iotrail_event *event)
{
    return EVENT_WORDS + ((const struct record *)event->record)->size + name_words(event->path) +
           name_words(event->object) + name_words(event->new_path);
}

ALWAYS_INLINE uint64_t *put_name(uint64_t *words, const struct iotrail_name **name)
{
    if (!*name)
        return words;
    uint64_t *end = words + name_words(*name);
    struct iotrail_name *copy = (void *)words;
    *copy = **name;
    copy->text = NULL;
    end[-1] = 0;
    memcpy(copy + 1, (*name)->text, copy->length);
    *name = &has_name;
    return end;
}

uint64_t *flat_event_put(uint64_t *words, const struct iotrail_event *event)
{
    const struct record *record = event->record;
    struct iotrail_event *copy = (void *)words;
    *copy = *event;
    copy->parent = copy->record = NULL;
    words = put_name(words + EVENT_WORDS, &copy->path);
    words = put_name(words, &copy->object);
    words = put_name(words, &copy->new_path);
    return mempcpy(words, record, (size_t)record->size * 8);
}

ALWAYS_INLINE uint64_t *take_name(uint64_t *words, const struct iotrail_name **name)
{
    if (!*name)
        return words;
    struct iotrail_name *copy = (void *)words;
    copy->text = (const char *)(copy + 1);
    *name = copy;
    return words + name_words(copy);
}

const struct iotrail_event *flat_event_take(uint64_t **words)
{
    struct iotrail_event *event = (void *)*words;
    uint64_t *at = take_name(*words + EVENT_WORDS, &event->path);
    at = take_name(at, &event->object);
    at = take_name(at, &event->new_path);
    event->record = at;
    *words = at + ((const struct record *)at)->size;
    return event;
}
