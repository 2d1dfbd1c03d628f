/* System calls made directly. They pass no wrapper, leave errno alone and are no cancellation
 * points, so code that runs inside another program may use them anywhere. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* The result, or a negated errno. */
static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#else
#error "iotrail runs on x86-64 and AArch64"
#endif
}

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Zeroed private memory, or NULL. Pages cost nothing until they are touched. */
void *memory_map(size_t size);
void memory_unmap(void *memory, size_t size);

/* Blocks every signal, and returns the mask to restore. */
uint64_t signals_block(void);
void signals_restore(uint64_t mask);

/* A write that failed with `error` may have raised SIGPIPE or SIGXFSZ, which is blocked. This takes
 * it back before the program can get it. */
void signals_retract(long error);

/* Runs `task`, which opens files and closes them again, so that the program cannot notice: its
 * threads see no descriptor come and go, and it works at the descriptor limit. `task` has little
 * stack, and returns 0 or a negated errno. */
long with_private_descriptors(long (*task)(void *), void *argument);

/* Reads the start of a small file, and ends it with a NUL. The length, or a negated errno. */
long read_small_file(const char *path, char *buffer, size_t size);

struct host_time {
    int64_t ns;          /* CLOCK_MONOTONIC_RAW */
    int64_t wall_offset; /* from that to CLOCK_REALTIME */
};

uint64_t host_clock_ns(void);
struct host_time host_time_now(void);
