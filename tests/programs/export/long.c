/* Threads long enough to be cut into several parts, and processes that share a file. */
#include "check.h"

#include <fcntl.h>
#include <iotrail/region.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 3, CALLS = 70000, CALLS_PER_WRITE = 100 };

static int shared;

static void *work(void *first)
{
    for (long i = 0; i < CALLS; i++) {
        if (i % CALLS_PER_WRITE)
            CHECK(lseek(shared, i, SEEK_SET) == i);
        else
            CHECK(pwrite(shared, "x", 1, *(long *)first + i) == 1);
    }
    return NULL;
}

static void use_own_file(int child)
{
    char name[32];
    snprintf(name, sizeof name, "own.%d", child);
    iotrail_region_begin("own file");
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    CHECK(write(fd, name, 5) == 5 && pread(fd, name, 4, 1) == 4);
    CHECK(close(fd) == 0 && unlink("absent") < 0);
    iotrail_region_end("own file");
}

int main(void)
{
    shared = open("shared", O_WRONLY | O_CREAT, 0644);
    for (int child = 0; child < CHILDREN; child++) {
        if (fork())
            continue;
        long firsts[] = {2L * child * CALLS, (2L * child + 1) * CALLS};
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, &firsts[0]) == 0);
        work(&firsts[1]);
        CHECK(pthread_join(thread, NULL) == 0);
        use_own_file(child);
        return 0;
    }
    while (wait(NULL) > 0)
        continue;
    for (long first = 0; first < 3; first++)
        work(&first);
}
