/* Keeps the tracer out of the sight of tools that check the program. */
#include "tracer/checkers.h"

#include "tracer/libc.h"

#include <dlfcn.h>
#include <string.h>
#include <time.h>

#if defined(__x86_64__)
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

/* AddressSanitizer refuses to start behind a preloaded library unless it is told not to mind. */
const char *sanitizer_options(void) EXPORTED_AS(__asan_default_options);
const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}

/* ThreadSanitizer stands in front of the functions below. It would see them write to our memory,
 * but not the atomics that order those writes, and report races. Only libc's have a version. */
ALWAYS_INLINE void *in_libc(void **known, const char *name, const char *version)
{
    if (unlikely(!*known))
        *known = dlvsym(RTLD_NEXT, name, version);
    return *known;
}

typedef void *mover(void *, const void *, size_t);

void *own_memmove(void *to, const void *from, size_t length) __asm__("memmove");
void *own_memmove(void *to, const void *from, size_t length)
{
    static void *real;
    return ((mover *)in_libc(&real, "memmove", FIRST_VERSION))(to, from, length);
}

mover own_memcpy __asm__("memcpy") __attribute__((alias("memmove")));

void *own_memset(void *to, int byte, size_t length) __asm__("memset");
void *own_memset(void *to, int byte, size_t length)
{
    static void *real;
    return ((void *(*)(void *, int, size_t))in_libc(&real, "memset", FIRST_VERSION))(to, byte,
                                                                                     length);
}

int own_clock_gettime(clockid_t clock, struct timespec *now) __asm__("clock_gettime");
int own_clock_gettime(clockid_t clock, struct timespec *now)
{
    static void *real;
    return ((__typeof__(&clock_gettime))in_libc(&real, "clock_gettime", "GLIBC_2.17"))(clock, now);
}

/* In arch.S. Outside Valgrind it does nothing, and returns 0. */
uintptr_t valgrind_request(const uintptr_t words[6]);

bool checkers_watch_stack(void)
{
    enum { RUNNING_ON_VALGRIND = 0x1001 };
    return valgrind_request((uintptr_t[6]){RUNNING_ON_VALGRIND}) != 0;
}

void checkers_look_away(bool away)
{
    enum { CHANGE_ERROR_DISABLEMENT = 0x1801 };
    valgrind_request((uintptr_t[6]){CHANGE_ERROR_DISABLEMENT, away ? 1 : UINTPTR_MAX});
}
