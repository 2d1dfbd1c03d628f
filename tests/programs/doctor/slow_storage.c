/* Linked beneath the tracer, it stands in for a slow server: opening a file whose name begins with
 * `slow` takes 15 ms, and from then on each pwrite of a page or more takes 100 ms. */
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

long syscall(long number, ...);
int open(const char *path, int flags, ...);
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset);

static bool is_slow;

static void linger(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

int open(const char *path, int flags, ...)
{
    enum { CURRENT_DIRECTORY = -100 };
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    if (strncmp(path, "slow", 4) == 0) {
        is_slow = true;
        linger(15);
    }
    return (int)syscall(SYS_openat, CURRENT_DIRECTORY, path, flags, mode);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (is_slow && size >= 4096)
        linger(100);
    return syscall(SYS_pwrite64, fd, data, size, offset);
}
