#include "analysis/doctor/measure.h"

#include <glib.h>

static void set_object(struct origin *origin, const char *object)
{
    if (g_strcmp0(origin->object, object) != 0) {
        g_free(origin->object);
        origin->object = g_strdup(object);
    }
}

void origin_set(struct origin *origin, const struct iotrail_event *event)
{
    const struct iotrail_event *outer = outermost_call(event);
    origin->call = (struct caller){event->function, event->site};
    origin->outer = (struct caller){outer->function, outer->site};
    origin->error = event->error;
    set_object(origin, outer->object ? outer->object->text : NULL);
}

void origin_copy(struct origin *origin, const struct origin *from)
{
    origin->call = from->call;
    origin->outer = from->outer;
    origin->error = from->error;
    set_object(origin, from->object);
}

void measure_close(struct measure *measure, const struct iotrail_process *process)
{
    measure->processes = 1;
    measure->slowest = measure->largest = (struct extreme){process, measure->bytes, measure->ns};
}

/* Ties go to the earlier process, so that the order of merging does not show. */
static bool beats(const struct extreme *a, int64_t a_value, const struct extreme *b,
                  int64_t b_value)
{
    if (!a->process || !b->process)
        return a->process;
    return a_value != b_value ? a_value > b_value : a->process->index < b->process->index;
}

/* The origin is that of the slowest process. Within one process, it is that with most votes. */
void measure_merge(struct measure *into, const struct measure *from)
{
    bool is_slower = beats(&from->slowest, from->slowest.ns, &into->slowest, into->slowest.ns);
    if (from->processes ? is_slower : !into->calls || from->votes > into->votes) {
        origin_copy(&into->origin, &from->origin);
        into->votes = from->votes;
    }
    if (is_slower)
        into->slowest = from->slowest;
    if (beats(&from->largest, (int64_t)from->largest.bytes, &into->largest,
              (int64_t)into->largest.bytes))
        into->largest = from->largest;
    into->calls += from->calls;
    into->bytes += from->bytes;
    into->ns += from->ns;
    into->processes += from->processes;
}

void measure_free(struct measure *measure)
{
    if (measure)
        g_free(measure->origin.object);
    g_free(measure);
}
