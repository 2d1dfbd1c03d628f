/* Programs that count what happens to them. */
#include "cases.h"

#include <sys/mman.h>

/* The offsets number the writes, and the file `progress` has how many are complete. */
CASE(writes)
{
    volatile long *completed =
        mmap(NULL, sizeof(long), PROT_WRITE | PROT_READ, MAP_SHARED, create("progress"), 0);
    int fd = open("/dev/null", O_WRONLY);
    for (long i = 0, count = strtol(arguments[2], NULL, 10); i < count; i++) {
        CHECK(pwrite(fd, "", 1, i << 44 | noise() << 20 | noise() >> 4) > 0);
        *completed = i + 1;
    }
}

/* Counts a queued signal, which never merges with another, until the last signal comes. */
CASE(signals)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    put(STDOUT_FILENO, "ready\n");
    int count = 0;
    while (sigwaitinfo(&signals, NULL) != SIGRTMAX)
        count++;
    printf("%d\n", count);
}
