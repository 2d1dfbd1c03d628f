/* The cheapest clock that can be trusted. */
#pragma once

#include "base/compiler.h"
#include "format/timebase.h"
#include "store/system.h"

extern bool clock_uses_counter;
extern struct clock_point clock_origin;

ALWAYS_INLINE uint64_t clock_cycles(void)
{
    if (unlikely(!clock_uses_counter))
        return host_clock_ns();
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#endif
}

void clock_start(void);
struct clock_point clock_point_now(void);

/* The line through the origin and `latest` places readings well up to this one. */
uint64_t clock_trusted_until(struct clock_point latest);
