/* A child of vfork runs in our memory, as our thread, but has descriptors and a pid of its own. So
 * it gets a process of its own, which the parent clears away when it wakes. */
#include "generated/posix.h"
#include "tracer/call.h"
#include "tracer/descriptors.h"
#include "tracer/heap.h"
#include "tracer/layers/children.h"
#include "tracer/libc.h"

#include <sched.h>

struct vfork {
    struct thread parent;
    uintptr_t caller;
    uint64_t signal_mask;
    int (*task)(void *); /* for clone */
    void *argument;
    struct process child;
};

/* Called by arch.S before and after the system call. */
struct vfork *vfork_prepare(uintptr_t caller);
pid_t vfork_finish(long result, struct vfork *state);

struct vfork *vfork_prepare(uintptr_t caller)
{
    struct process *process = process_current();
    struct vfork *state = process ? memory_map(sizeof *state) : NULL;
    if (!state)
        return NULL;
    share_descriptors(process);
    state->signal_mask = signals_block();
    state->parent = current;
    state->caller = caller;
    return state;
}

static void start_child(struct vfork *state)
{
    struct process *child = &state->child;
    child->era = 1;
    child->is_vfork_child = true;
    child->live = state->parent.process->live;
    current = (struct thread){.process = child};
    process_announce(child, true);
    signals_restore(state->signal_mask);
}

static void resume_parent(struct vfork *state, pid_t child)
{
    uintptr_t caller = state->caller;
    current = state->parent;
    lanes_discard(&state->child);
    descriptors_discard(&state->child);
    signals_restore(state->signal_mask);
    memory_unmap(state, sizeof *state);
    record_vfork(
        &(struct call){
            .caller = caller, .stack = STACK, .failed = child < 0, .error = child < 0 ? errno : 0},
        child);
}

pid_t vfork_finish(long result, struct vfork *state)
{
    if (result < 0)
        errno = (int)-result;
    pid_t child = result < 0 ? -1 : (pid_t)result;
    if (state && child == 0)
        start_child(state);
    else if (state)
        resume_parent(state, child);
    return child;
}

static int run_cloned_task(void *argument)
{
    struct vfork *state = argument;
    start_child(state);
    return state->task(state->argument);
}

int wrap_clone(int (*task)(void *), void *stack, int flags, void *argument, pid_t *parent_tid,
               void *tls, pid_t *child_tid) EXPORTED_AS(clone);
int wrap_clone(int (*task)(void *), void *stack, int flags, void *argument, pid_t *parent_tid,
               void *tls, pid_t *child_tid)
{
    const int like_vfork = CLONE_VM | CLONE_VFORK;
    bool is_like_vfork = task && (flags & (like_vfork | CLONE_THREAD | CLONE_SETTLS)) == like_vfork;
    struct vfork *state = is_like_vfork ? vfork_prepare(CALLER) : NULL;
    if (!state) {
        if (process_current())
            share_descriptors(current.process);
        return REAL(clone)(task, stack, flags, argument, parent_tid, tls, child_tid);
    }
    state->task = task;
    state->argument = argument;
    pid_t child = REAL(clone)(run_cloned_task, stack, flags, state, parent_tid, tls, child_tid);
    resume_parent(state, child);
    return child;
}
