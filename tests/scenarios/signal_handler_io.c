// A 10 kHz timer's handler writes one byte, 500 times, while the main loop writes to another file.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write main.dat calls=50000 bytes=400000
// expect: posix write handler.dat calls=500 bytes=500
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICKS = 500, WRITES = 50000 };

static int handler_fd;
static volatile sig_atomic_t ticks;

static void on_tick(int signo)
{
    (void)signo;
    int saved = errno;
    if (write(handler_fd, "t", 1) != 1)
        _exit(1);
    if (++ticks == TICKS)
        signal(SIGALRM, SIG_IGN);
    errno = saved;
}

int main(void)
{
    int fd = open("main.dat", O_WRONLY | O_CREAT, 0644);
    handler_fd = open("handler.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0 && handler_fd >= 0);
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);

    for (int i = 0; i < WRITES; i++)
        CHECK(write(fd, "12345678", 8) == 8);
    while (ticks < TICKS)
        usleep(1000);

    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL) == 0);
    CHECK(lseek(fd, 0, SEEK_CUR) == WRITES * 8);
    CHECK(lseek(handler_fd, 0, SEEK_CUR) == TICKS);
    return 0;
}
