/* Marks regions in the way that the argument names, and calls access() on a name inside each. */
#include "check.h"

#include <iotrail/region.h>

#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART static __attribute__((noinline))

static jmp_buf target;

APART void touch(const char *name)
{
    CHECK(access(name, F_OK) != 0);
}

/* Far below the frames of the calls that follow. */
APART void begin_deep_down(const char *name)
{
    volatile char ballast[4096] = {0};
    iotrail_region_begin(name);
    ballast[1] = ballast[0];
}

APART void end_deep_down(const char *name)
{
    iotrail_region_end(name);
}

APART void steps(void)
{
    iotrail_region_begin("run"); /* the site of run */
    for (int step = 0; step < 3; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        begin_deep_down(name);
        CHECK(access("inside", F_OK) != 0);
        end_deep_down(name);
    }
    iotrail_region_end("run");
    touch("outside");
}

APART void leave(void)
{
    iotrail_region_begin("left");
    longjmp(target, 1);
}

APART void unbalanced(void)
{
    iotrail_region_end("never begun");
    iotrail_region_begin("outer");
    if (!setjmp(target))
        leave();
    iotrail_region_end("never begun");
    touch("inside");
    iotrail_region_end("outer");
    iotrail_region_end("left");
    touch("outside");
}

APART void descend(int levels)
{
    iotrail_region_begin("level");
    if (levels)
        descend(levels - 1);
    touch("inside");
    iotrail_region_end("level");
}

APART void long_region(void)
{
    iotrail_region_begin("long");
    for (int i = 0; i < 5000; i++)
        touch("inside");
    iotrail_region_end("long");
}

static void *in_thread(void *unused)
{
    iotrail_region_end("parent");
    touch("outside");
    return unused;
}

APART void others(void)
{
    pthread_t thread;
    iotrail_region_begin("parent");
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (fork() == 0) {
        in_thread(NULL);
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    touch("inside");
    iotrail_region_end("parent");
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "steps") == 0)
        steps();
    if (strcmp(argv[1], "unbalanced") == 0)
        unbalanced();
    if (strcmp(argv[1], "deep") == 0)
        descend(999);
    if (strcmp(argv[1], "long") == 0)
        long_region();
    if (strcmp(argv[1], "others") == 0)
        others();
    if (strcmp(argv[1], "exit") == 0) {
        iotrail_region_begin("last");
        exit(0);
    }
    CHECK(dlerror() == NULL);
    return 0;
}
