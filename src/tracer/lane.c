#include "tracer/lane.h"

#include "tracer/checkers.h"
#include "tracer/heap.h"
#include "tracer/settings.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

/* A thread that is busy at exit is waited for, unless it has been stopped. */
enum { BUSY_WAIT_NS = 200000000 };

/* After a failure, most calls are counted as lost without trying again. */
enum { CALLS_BETWEEN_TRIES = 1 << 16 };

void call_on_stack(void (*task)(void *), void *argument, void *stack_top);

static pthread_key_t thread_end;

void lane_run(struct lane *lane, void (*task)(void *), void *argument)
{
    uint64_t mask = signals_block();
    if (checkers_watch_stack())
        task(argument);
    else
        call_on_stack(task, argument, lane->stack + sizeof lane->stack);
    signals_restore(mask);
}

/* The next thread carries on with the stream, so a short thread costs no slot and no chunk. */
static void on_thread_end(void *unused)
{
    (void)unused;
    uint64_t mask = signals_block();
    for (struct lane *lane = current.lane, *next; lane && lane->process; lane = next) {
        next = lane->for_handlers;
        lane->for_handlers = NULL;
        lane_abandon(lane, 0);
        lane->busy = 0;
        enum lane_use in_use = LANE_IN_USE;
        atomic_compare_exchange_strong(&lane->use, &in_use, LANE_IDLE);
    }
    current.lane = NULL;
    signals_restore(mask);
}

void lanes_start(void)
{
    pthread_key_create(&thread_end, on_thread_end);
}

static long claim_in(struct lane *lane, struct live_file *live)
{
    lane->live = live;
    return live_file_claim(live, lane->process->pid, &lane->recovery, &lane->slot_index,
                           &lane->slot);
}

/* A file that has been replaced stays mapped, since other lanes may refer to it. */
static long claim_in_new_file(struct lane *lane)
{
    long error = -EAGAIN;
    struct live_file *live = tracer_allocate(sizeof *live);
    for (unsigned number = 0; live && error == -EAGAIN && number < MAX_LIVE_FILES; number++) {
        error = live_file_open(live, &settings.store, number, true);
        if (error)
            break;
        error = claim_in(lane, live);
        if (error != -EAGAIN) {
            lane->process->live = live;
            return error;
        }
        live_file_close(live);
    }
    tracer_free(live);
    return error;
}

static void attach(void *argument)
{
    struct lane *lane = argument;
    struct process *process = lane->process;
    struct live_file *known = process->live;
    long error = known ? claim_in(lane, known) : -EAGAIN;
    if (error == -EAGAIN)
        error = claim_in_new_file(lane);
    if (error) {
        lane->slot = NULL;
        process_warn(process,
                     process->live ? process->live->own.path : settings.store.trace_file.path,
                     error);
        return;
    }
    if (!known && !process->has_exited)
        live_file_collect_own(lane->live, process->pid, lane->slot_index, &lane->recovery);
    if (settings.live_is_elsewhere && (lane->live != known || !process->lanes))
        process_state("live", lane->live->own.path);
    lane_open_stream(lane);
}

static struct lane *blank_lane(struct process *process)
{
    struct lane *lane = memory_map(sizeof *lane);
    if (!lane)
        return NULL;
    SYSTEM_CALL(SYS_madvise, lane, sizeof *lane, MADV_WIPEONFORK);
    lane->process = process;
    return lane;
}

static struct lane *new_lane(struct process *process)
{
    struct lane *lane = blank_lane(process);
    if (!lane)
        return NULL;
    lane_run(lane, attach, lane);
    if (!lane->slot) {
        memory_unmap(lane, sizeof *lane);
        return NULL;
    }
    lane->next = process->lanes;
    while (!atomic_compare_exchange_weak(&process->lanes, &lane->next, lane))
        continue;
    return lane;
}

static bool take_if_idle(struct lane *lane, enum lane_use use)
{
    enum lane_use idle = LANE_IDLE;
    return lane->use == LANE_IDLE && atomic_compare_exchange_strong(&lane->use, &idle, use);
}

void lane_acquire(struct process *process, struct lane **place)
{
    static _Thread_local unsigned calls_until_try __attribute__((tls_model("initial-exec")));
    if (calls_until_try && --calls_until_try)
        return;

    uint64_t mask = signals_block();
    struct lane *lane = *place ? NULL : process->lanes;
    while (lane && !take_if_idle(lane, LANE_IN_USE))
        lane = lane->next;
    if (!lane && !*place)
        lane = new_lane(process);
    if (lane) {
        lane->tid = (int)SYSTEM_CALL(SYS_gettid);
        /* The next call must take the slow path, to note the thread. */
        lane->deadline = 0;
        *place = lane;
        if (!process->is_vfork_child)
            pthread_setspecific(thread_end, lane);
    }
    calls_until_try = *place ? 0 : CALLS_BETWEEN_TRIES;
    signals_restore(mask);
}

void lanes_bequeath_busy(bool bequeath)
{
    for (struct lane *lane = current.lane; lane; lane = lane->for_handlers)
        if (lane->busy)
            SYSTEM_CALL(SYS_madvise, lane, sizeof *lane,
                        bequeath ? MADV_KEEPONFORK : MADV_WIPEONFORK);
}

/* Whatever is written to the lane from now on goes nowhere. */
static void disconnect(struct lane *lane)
{
    SYSTEM_CALL(SYS_mmap, lane->slot, LIVE_SLOT_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    lane->is_stalled = true;
    lane->for_handlers = NULL;
}

void lanes_forget(struct process *process)
{
    for (struct lane *lane = current.lane, *next; lane; lane = next) {
        next = lane->for_handlers;
        if (lane->busy && lane->slot)
            disconnect(lane);
        else /* The kernel has done this already, but emulators do not. */
            memset(lane, 0, offsetof(struct lane, open));
    }
    current.lane = NULL;
    process->lanes = NULL;
    process->stream_count = 0;
}

void lanes_discard(struct process *process)
{
    for (struct lane *lane = process->lanes, *next; lane; lane = next) {
        next = lane->next;
        if (lane->slot)
            memory_unmap(lane->slot, LIVE_SLOT_BYTES);
        memory_unmap(lane, sizeof *lane);
    }
}

void lanes_forget_sites(struct process *process)
{
    for (struct lane *lane = process->lanes; lane; lane = lane->next) {
        lane->has_stale_sites = true;
        lane->deadline = 0;
    }
}

static bool is_own(const struct lane *lane)
{
    const struct lane *own = current.lane;
    while (own && own != lane)
        own = own->for_handlers;
    return own != NULL;
}

static void close_and_release(void *argument)
{
    struct lane *lane = argument;
    if (!lane_close_stream(lane))
        return;
    live_file_release(lane->live, lane->slot_index, lane->slot);
    lane->slot = NULL;
    lane->depth = 0;
}

/* Returns whether nothing can write to the lane any more. */
static bool retire(struct lane *lane)
{
    bool is_quiet = take_if_idle(lane, LANE_RETIRED) || (is_own(lane) && !lane->busy);
    lane->use = LANE_RETIRED;
    lane->deadline = 0;
    if (is_quiet) {
        lane_run(lane, close_and_release, lane);
    } else if (!is_own(lane)) {
        for (uint64_t until = host_clock_ns() + BUSY_WAIT_NS;
             lane->busy && host_clock_ns() < until;)
            SYSTEM_CALL(SYS_sched_yield);
        lane->deadline = 0;
    }
    if (lane->slot)
        atomic_fetch_or(&lane->live->header->owners[lane->slot_index], OWNER_LEAVING);
    return is_quiet;
}

static void remove_live_file(void *argument)
{
    struct lane *spare = argument;
    live_file_remove_if_unused(spare->process->live, spare->process->id, &spare->recovery);
}

void lanes_finish(struct process *process)
{
    struct lane *spare = NULL;
    process->has_exited = true;
    for (struct lane *lane = process->lanes; lane; lane = lane->next)
        if (lane->use != LANE_RETIRED && retire(lane))
            spare = lane;
    if (!process->live || process->is_vfork_child)
        return;
    if (spare || (spare = blank_lane(process)))
        lane_run(spare, remove_live_file, spare);
}
