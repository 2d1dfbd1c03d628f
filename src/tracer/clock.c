#include "tracer/clock.h"

#include <string.h>

/* A point is off by some tens of ns, and going this many spans beyond it multiplies that. */
enum { TRUSTED_SPANS = 8, POINT_TRIES = 3 };

bool clock_uses_counter;
struct clock_point clock_origin;

void clock_start(void)
{
    /* The kernel uses the counter only if it runs steadily and in step on all cores. */
    char source[32];
    read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
#if defined(__x86_64__)
    clock_uses_counter = strcmp(source, "tsc\n") == 0;
#else
    clock_uses_counter = strcmp(source, "arch_sys_counter\n") == 0;
#endif
    clock_origin = clock_point_now();
}

struct clock_point clock_point_now(void)
{
    struct clock_point best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < POINT_TRIES; i++) {
        uint64_t before = clock_cycles();
        uint64_t ns = host_clock_ns();
        uint64_t width = clock_cycles() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (struct clock_point){before + width / 2, ns};
        }
    }
    return best;
}

uint64_t clock_trusted_until(struct clock_point latest)
{
    return latest.cycles + TRUSTED_SPANS * (latest.cycles - clock_origin.cycles);
}
