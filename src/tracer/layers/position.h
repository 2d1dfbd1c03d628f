/* Where a read or write without an offset takes place. A position that only this thread can move is
 * followed by adding up; any other is asked of the kernel, and is null if that is ambiguous. */
#pragma once

#include "tracer/call.h"
#include "tracer/descriptors.h"

struct position {
    struct description *description; /* NULL if the position is not used */
    const struct name *name;         /* shows if the description has been closed and reused */
    int fd;
    bool appends;
    int64_t offset; /* before the call */
};

ALWAYS_INLINE bool is_private(const struct description *description, const struct process *process)
{
    return description->era == atomic_load_explicit(&process->era, memory_order_relaxed) &&
           description->user == &current;
}

/* Makes this thread the description's user or, if it has another, marks it as shared. */
void description_note_user(struct description *description);

struct position position_ask(const struct call *call, struct position position);
int64_t position_confirm(const struct call *call, struct position position, int64_t moved);

/* Before a call that moves the position. A signal handler that finds it held, or whatever follows a
 * longjmp, cannot know where the other call is, so from then on the kernel is asked. */
ALWAYS_INLINE void position_hold(struct description *description)
{
    if (description->kind != KIND_SEEKABLE)
        return;
    if (unlikely(description->is_held))
        description->era = 0;
    description->is_held = true;
    compiler_barrier();
}

ALWAYS_INLINE void position_release(struct description *description, int64_t offset)
{
    description->position = offset;
    compiler_barrier();
    description->is_held = false;
}

ALWAYS_INLINE struct position position_take(const struct call *call,
                                            struct description *description, int fd, bool appends)
{
    if (description->kind != KIND_SEEKABLE)
        return (struct position){.offset = NO_VALUE};
    position_hold(description);
    struct position position = {description, description->name, fd, appends, description->position};
    if (unlikely(appends || position.offset == NO_VALUE || description->is_buffered ||
                 !is_private(description, call->process)))
        return position_ask(call, position);
    return position;
}

/* Returns the offset of the transfer, which moved `moved` bytes or, if that is negative, failed. */
ALWAYS_INLINE int64_t position_return(const struct call *call, struct position position,
                                      int64_t moved)
{
    struct description *description = position.description;
    if (!description)
        return position.offset;
    if (unlikely(position.appends || position.offset == NO_VALUE || moved < 0 ||
                 description->name != position.name || !is_private(description, call->process)))
        return position_confirm(call, position, moved);
    position_release(description, position.offset + moved);
    return position.offset;
}

/* For a call that may be given an offset, and uses the position if that is -1. */
struct position position_take_unless(const struct call *call, struct description *description,
                                     int fd, bool appends, int64_t offset);

/* After a seek. */
void position_set(const struct call *call, struct description *description, int64_t offset);
