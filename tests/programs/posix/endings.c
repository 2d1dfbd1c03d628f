/* Ways to end, each after a write. */
#include "cases.h"

#include <sys/resource.h>
#include <sys/syscall.h>

static void write_last_words(void)
{
    put(create("data"), "last words");
}

#define ENDING(name, statement) \
    CASE(name) \
    { \
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); \
        write_last_words(); \
        statement; \
    }

ENDING(returns, (void)0)
ENDING(exits, exit(3))
ENDING(exits_at_once, _exit(4))
ENDING(exits_by_system_call, syscall(SYS_exit_group, 5))
ENDING(ends_last_thread, pthread_exit(NULL))
ENDING(aborts, abort())
ENDING(crashes, raise(SIGSEGV))
ENDING(is_terminated, raise(SIGTERM))
ENDING(is_killed, raise(SIGKILL))
ENDING(is_killed_with_group, kill(0, SIGKILL))

CASE(exits_quickly)
{
    at_quick_exit(write_last_words);
    quick_exit(6);
}

static void exit_now(int signal)
{
    _exit(signal);
}

CASE(exits_inside_call)
{
    write_last_words();
    signal(SIGXFSZ, exit_now);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 24, 1 << 24}) == 0);
    CHECK(pwrite(create("large"), "x", 1, 1 << 25) > 1);
}

static ssize_t write_when_flushed(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    write_last_words();
    return (ssize_t)size;
}

/* libc flushes its streams after every exit handler has run. */
CASE(writes_after_exit)
{
    fputs("x", fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_when_flushed}));
}
