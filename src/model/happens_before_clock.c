#include "model/happens_before_clock.h"

#include "model/tally.h"

#include <glib.h>
#include <string.h>

enum { FANOUT_BITS = 4, FANOUT = 1 << FANOUT_BITS };

struct vector_clock {
    uint64_t serial; /* never used twice, as an address may be */
    uint32_t references;
    uint32_t height; /* 0 for a leaf, which is allocated with room for its ticks alone */
    union {
        uint32_t ticks[FANOUT];
        struct vector_clock *children[FANOUT];
    };
};

/* Neighbouring processes join nearly the same clocks, so most subtrees were joined just before. */
struct recent_join {
    uint64_t older, newer;
    struct vector_clock *result;
};

struct clock_space {
    unsigned height;
    uint64_t last_serial;
    size_t join_count;
    struct recent_join joins[];
};

struct clock_space *clock_space_new(size_t process_count)
{
    size_t join_count = (size_t)1 << g_bit_storage(CLAMP(16 * process_count, 1, 50000));
    struct clock_space *space = g_malloc0(sizeof *space + join_count * sizeof *space->joins);
    space->join_count = join_count;
    for (size_t reach = FANOUT; reach < process_count; reach *= FANOUT)
        space->height++;
    return space;
}

void clock_space_free(struct clock_space *space)
{
    for (size_t i = 0; i < space->join_count; i++)
        vector_clock_unref(space->joins[i].result);
    g_free(space);
}

struct vector_clock *vector_clock_ref(struct vector_clock *clock)
{
    if (clock)
        clock->references++;
    return clock;
}

void vector_clock_unref(struct vector_clock *clock)
{
    if (!clock || --clock->references)
        return;
    for (int i = 0; clock->height && i < FANOUT; i++)
        vector_clock_unref(clock->children[i]);
    g_free(clock);
}

static size_t content_size(const struct vector_clock *node)
{
    return node->height ? sizeof node->children : sizeof node->ticks;
}

/* Puts a draft, whose children are borrowed, on the heap. */
static struct vector_clock *publish(struct clock_space *space, struct vector_clock *draft)
{
    draft->serial = ++space->last_serial;
    draft->references = 1;
    for (int i = 0; draft->height && i < FANOUT; i++)
        vector_clock_ref(draft->children[i]);
    return g_memdup2(draft, offsetof(struct vector_clock, ticks) + content_size(draft));
}

static size_t branch(size_t process, unsigned height)
{
    return process >> FANOUT_BITS * height & (FANOUT - 1);
}

uint32_t vector_clock_get(const struct vector_clock *clock, size_t process)
{
    while (clock && clock->height)
        clock = clock->children[branch(process, clock->height)];
    return clock ? clock->ticks[branch(process, 0)] : 0;
}

static struct vector_clock *with_tick(struct clock_space *space, const struct vector_clock *node,
                                      unsigned height, size_t process, uint32_t tick)
{
    struct vector_clock draft = {.height = height, .children = {0}};
    if (node)
        memcpy(draft.children, node->children, content_size(node));
    size_t at = branch(process, height);
    if (!height) {
        draft.ticks[at] = tick;
        return publish(space, &draft);
    }
    draft.children[at] = with_tick(space, draft.children[at], height - 1, process, tick);
    struct vector_clock *result = publish(space, &draft);
    vector_clock_unref(draft.children[at]);
    return result;
}

void vector_clock_set(struct clock_space *space, struct vector_clock **clock, size_t process,
                      uint32_t tick)
{
    struct vector_clock *old = *clock;
    *clock = with_tick(space, old, space->height, process, tick);
    vector_clock_unref(old);
}

/* Prefers a node that exists, and the older of two, so that equal clocks become the same one. */
static struct vector_clock *reuse(struct clock_space *space, struct vector_clock *draft,
                                  struct vector_clock *older, struct vector_clock *newer)
{
    if (memcmp(draft->children, older->children, content_size(draft)) == 0)
        return vector_clock_ref(older);
    if (memcmp(draft->children, newer->children, content_size(draft)) == 0)
        return vector_clock_ref(newer);
    return publish(space, draft);
}

static struct vector_clock *joined(struct clock_space *space, struct vector_clock *a,
                                   struct vector_clock *b)
{
    if (!a || !b || a == b)
        return vector_clock_ref(a ? a : b);
    if (a->serial > b->serial)
        return joined(space, b, a);
    struct vector_clock draft = {.height = a->height};
    if (!a->height) {
        for (int i = 0; i < FANOUT; i++)
            draft.ticks[i] = MAX(a->ticks[i], b->ticks[i]);
        return reuse(space, &draft, a, b);
    }

    struct recent_join *recent =
        &space->joins[key_with(key_with(0, a->serial), b->serial) & (space->join_count - 1)];
    if (recent->older != a->serial || recent->newer != b->serial) {
        for (int i = 0; i < FANOUT; i++)
            draft.children[i] = joined(space, a->children[i], b->children[i]);
        struct vector_clock *result = reuse(space, &draft, a, b);
        for (int i = 0; i < FANOUT; i++)
            vector_clock_unref(draft.children[i]);
        vector_clock_unref(recent->result);
        *recent = (struct recent_join){a->serial, b->serial, result};
    }
    return vector_clock_ref(recent->result);
}

void vector_clock_join(struct clock_space *space, struct vector_clock **clock,
                       struct vector_clock *other)
{
    struct vector_clock *old = *clock;
    *clock = joined(space, old, other);
    vector_clock_unref(old);
}
