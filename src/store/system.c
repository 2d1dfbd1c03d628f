#include "store/system.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <time.h>

/* glibc's own name for clone, which the tracer wraps. */
int libc_clone(int (*)(void *), void *stack, int flags, void *argument, ...) __asm__("__clone");

void *memory_map(size_t size)
{
    long address = SYSTEM_CALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    /* A huge page would make megabytes resident for each few bytes used. */
    SYSTEM_CALL(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    return (void *)address;
}

void memory_unmap(void *memory, size_t size)
{
    SYSTEM_CALL(SYS_munmap, memory, size);
}

uint64_t signals_block(void)
{
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void signals_restore(uint64_t mask)
{
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void signals_retract(long error)
{
    if (error != -EPIPE && error != -EFBIG)
        return;
    uint64_t raised = UINT64_C(1) << ((error == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
    SYSTEM_CALL(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
}

struct errand {
    long (*task)(void *);
    void *argument;
    long result;
    bool done;
};

static int run_errand(void *argument)
{
    struct errand *errand = argument;
    /* Before Linux 5.9 the table can only be copied whole; closing one makes room in it. */
    if (SYSTEM_CALL(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0) {
        if (SYSTEM_CALL(SYS_unshare, CLONE_FILES) != 0)
            return 0;
        SYSTEM_CALL(SYS_close, 0);
    }
    errand->result = errand->task(errand->argument);
    errand->done = true;
    return 0;
}

/* A thread that lives only for the errand, while the caller sleeps, and drops the descriptors. */
NEVER_INLINE static void send_on_errand(struct errand *errand)
{
    /* With the flags of an ordinary thread, since Valgrind and qemu know no others. */
    enum {
        FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                CLONE_CHILD_CLEARTID
    };
    _Alignas(16) char stack[2048];
    _Atomic int is_running = 1;
    int saved_errno = errno;
    if (libc_clone(run_errand, stack + sizeof stack, FLAGS, errand, NULL, NULL, &is_running) > 0)
        while (is_running)
            SYSTEM_CALL(SYS_futex, &is_running, FUTEX_WAIT, 1);
    errno = saved_errno;
}

long with_private_descriptors(long (*task)(void *), void *argument)
{
    struct errand errand = {.task = task, .argument = argument};
    uint64_t mask = signals_block();
    if (!__libc_single_threaded)
        send_on_errand(&errand);
    if (!errand.done) {
        errand.result = task(argument);
        signals_retract(errand.result);
        if (errand.result == -EMFILE)
            send_on_errand(&errand);
    }
    signals_restore(mask);
    return errand.result;
}

struct small_file {
    const char *path;
    char *buffer;
    size_t size, length;
};

static long read_task(void *argument)
{
    struct small_file *file = argument;
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fd;
    long length = SYSTEM_CALL(SYS_read, fd, file->buffer, file->size - 1);
    SYSTEM_CALL(SYS_close, fd);
    file->length = length > 0 ? (size_t)length : 0;
    return length < 0 ? length : 0;
}

long read_small_file(const char *path, char *buffer, size_t size)
{
    struct small_file file = {.path = path, .buffer = buffer, .size = size};
    long error = with_private_descriptors(read_task, &file);
    buffer[file.length] = '\0';
    return error ? error : (long)file.length;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t host_clock_ns(void)
{
    return read_clock(CLOCK_MONOTONIC_RAW);
}

struct host_time host_time_now(void)
{
    uint64_t ns = host_clock_ns();
    return (struct host_time){(int64_t)ns, (int64_t)(read_clock(CLOCK_REALTIME) - ns)};
}
