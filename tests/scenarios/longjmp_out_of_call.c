// Times out 40 reads of an empty FIFO by siglongjmp from a signal handler, writing after each.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write timeouts.log calls=40 bytes=320
// expect: posix close timeouts.log calls=1
#include "check.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static sigjmp_buf timed_out;

static void on_alarm(int signo)
{
    (void)signo;
    siglongjmp(timed_out, 1);
}

static void read_until_timeout(int fd)
{
    char byte;
    if (sigsetjmp(timed_out, 1))
        return;
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 10000}}, NULL) == 0);
    ssize_t got = read(fd, &byte, 1);
    fprintf(stderr, "check failed: the blocked read returned %zd\n", got);
    exit(1);
}

int main(void)
{
    CHECK(mkfifo("empty.fifo", 0600) == 0);
    int fifo = open("empty.fifo", O_RDWR);
    int fd = open("timeouts.log", O_WRONLY | O_CREAT, 0644);
    CHECK(fifo >= 0 && fd >= 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
    for (int i = 0; i < 40; i++) {
        read_until_timeout(fifo);
        CHECK(write(fd, "timeout\n", 8) == 8);
    }
    CHECK(close(fd) == 0);
    return 0;
}
