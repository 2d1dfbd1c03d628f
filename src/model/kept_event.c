#include "model/kept_event.h"

#include "format/record.h"

#include <glib.h>

static const struct iotrail_name *keep_name(const struct iotrail_name *name)
{
    if (!name)
        return NULL;
    struct iotrail_name *kept = g_malloc(sizeof *kept + name->length + 1);
    *kept = *name;
    kept->text = memcpy(kept + 1, name->text, name->length + 1);
    return kept;
}

size_t event_kept_bytes(const struct iotrail_event *event)
{
    return sizeof *event + (size_t)((const struct record *)event->record)->size * 8;
}

struct iotrail_event *event_keep(const struct iotrail_event *event)
{
    size_t bytes = event_kept_bytes(event);
    struct iotrail_event *kept = g_malloc(bytes);
    *kept = *event;
    kept->record = memcpy(kept + 1, event->record, bytes - sizeof *kept);
    kept->path = keep_name(event->path);
    kept->object = keep_name(event->object);
    kept->new_path = keep_name(event->new_path);
    kept->parent = event->parent ? event_keep(event->parent) : NULL;
    return kept;
}

void event_free(void *kept)
{
    struct iotrail_event *event = kept;
    if (!event)
        return;
    event_free((void *)event->parent);
    g_free((void *)event->path);
    g_free((void *)event->object);
    g_free((void *)event->new_path);
    g_free(event);
}
