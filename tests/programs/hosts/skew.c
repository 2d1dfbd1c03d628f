/* A preload that sets each test host's wall clock wrong. */
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

int skewed_time(clockid_t clock, struct timespec *time) __asm__("clock_gettime");
int skewed_time(clockid_t clock, struct timespec *time)
{
    static const int seconds_ahead[] = {0, 30, -70, 300};
    struct utsname host;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && uname(&host) == 0)
        time->tv_sec += seconds_ahead[(host.nodename[4] - '1') & 3];
    return result;
}
