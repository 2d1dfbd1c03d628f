/* Preloaded, it makes a program believe that it has CORES cores. */
#include <sched.h>
#include <stdlib.h>

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    const char *cores = getenv("CORES");
    CPU_ZERO_S(size, set);
    for (long core = cores ? strtol(cores, NULL, 10) : 1; core-- > 0;)
        CPU_SET_S(core, size, set);
    return 0;
}
