#include "reader/workers.h"

#include <glib.h>
#include <sched.h>

size_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : g_get_num_processors();
}

size_t workers_for(uint64_t calls, size_t pieces)
{
    enum { CALLS_WORTH_A_THREAD = 100000 };
    size_t most = MIN(pieces, calls / CALLS_WORTH_A_THREAD);
    return most > 1 ? MIN(most, usable_cores()) : 1;
}

void workers_run(void *(*work)(void *state), void *states, size_t count, size_t state_size)
{
    g_autofree GThread **threads = g_new0(GThread *, count);
    for (size_t i = 1; i < count; i++)
        threads[i] = g_thread_try_new("worker", work, (char *)states + i * state_size, NULL);
    work(states);
    for (size_t i = 1; i < count; i++)
        if (threads[i])
            g_thread_join(threads[i]);
}
