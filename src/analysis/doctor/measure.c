#include "analysis/doctor/measure.h"

#include <glib.h>
#include <string.h>

static bool has_same_function(const struct origin *a, const struct origin *b)
{
    return a->outer.function == b->outer.function;
}

/* The least source is dropped. Its weight goes on counting for the function that the program
 * called.
 */
static struct source *give_way(struct measure *measure, const struct origin *next)
{
    struct source *least = measure->sources, *end = least + MAX_SOURCES;
    for (struct source *source = measure->sources; source < end; source++)
        if (source->weight + source->others < least->weight + least->others)
            least = source;
    struct source old = *least, *heir = has_same_function(&old.origin, next) ? least : NULL;
    for (struct source *source = measure->sources; source < end; source++)
        if (source != least && has_same_function(&old.origin, &source->origin) &&
            (!heir || heir == least || source->others > heir->others))
            heir = source;
    g_free(least->origin.object);
    *least = (struct source){0};
    if (heir)
        heir->others += old.weight + old.others;
    return least;
}

static struct source *source_at(struct measure *measure, uint64_t key, const struct origin *origin)
{
    for (unsigned i = 0; i < measure->source_count; i++)
        if (measure->sources[i].key == key)
            return &measure->sources[i];
    struct source *source;
    if (measure->source_count < MAX_SOURCES) {
        measure->sources = g_renew(struct source, measure->sources, measure->source_count + 1);
        source = &measure->sources[measure->source_count++];
        *source = (struct source){0};
    } else {
        source = give_way(measure, origin);
    }
    source->key = key;
    source->origin = *origin;
    source->origin.object = g_strdup(origin->object);
    return source;
}

void measure_turn_to(struct measure *measure, const struct sample *sample)
{
    const struct iotrail_event *event = sample->event, *outer = outermost_call(event);
    struct origin origin = {
        .call = {event->function, event->site},
        .outer = {outer->function, outer->site},
        .object = outer->object ? (char *)outer->object->text : NULL,
        .error = event->error,
    };
    const struct source *source = source_at(measure, sample->origin_key, &origin);
    measure->last_source = (unsigned)(source - measure->sources);
}

/* So that ties do not show the order of merging. */
static bool comes_before(const struct origin *a, const struct origin *b)
{
    int order = strcmp(a->outer.function->name, b->outer.function->name);
    order = order ? order : g_strcmp0(a->object, b->object);
    order = order ? order : strcmp(a->call.function->name, b->call.function->name);
    if (order || !a->outer.site || !b->outer.site)
        return order < 0;
    return a->outer.site->address < b->outer.site->address;
}

/* The function with the most weight, since the advice depends on it; its largest source. */
static void choose_origin(struct measure *measure)
{
    if (!measure->sources)
        return;
    const struct source *best = NULL, *end = measure->sources + measure->source_count;
    uint64_t most = 0;
    for (const struct source *source = measure->sources; source < end; source++) {
        uint64_t total = 0;
        for (const struct source *other = measure->sources; other < end; other++)
            if (has_same_function(&other->origin, &source->origin))
                total += other->weight + other->others;
        if (!best || total > most ||
            (total == most &&
             (source->weight != best->weight ? source->weight > best->weight
                                             : comes_before(&source->origin, &best->origin)))) {
            best = source;
            most = total;
        }
    }
    if (best)
        measure->origin = best->origin;
}

void measure_close(struct measure *measure, const struct iotrail_process *process)
{
    choose_origin(measure);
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

void measure_merge(struct measure *into, const struct measure *from)
{
    for (unsigned i = 0; i < from->source_count; i++) {
        const struct source *more = &from->sources[i];
        struct source *source = source_at(into, more->key, &more->origin);
        source->weight += more->weight;
        source->others += more->others;
    }
    choose_origin(into);
    if (beats(&from->slowest, from->slowest.ns, &into->slowest, into->slowest.ns))
        into->slowest = from->slowest;
    if (beats(&from->largest, (int64_t)from->largest.bytes, &into->largest,
              (int64_t)into->largest.bytes))
        into->largest = from->largest;
    into->calls += from->calls;
    into->bytes += from->bytes;
    into->ns += from->ns;
    into->processes += from->processes;
}

void measure_clear(struct measure *measure)
{
    for (unsigned i = 0; i < measure->source_count; i++)
        g_free(measure->sources[i].origin.object);
    g_free(measure->sources);
    *measure = (struct measure){0};
}

void measure_free(struct measure *measure)
{
    if (measure)
        measure_clear(measure);
    g_free(measure);
}
