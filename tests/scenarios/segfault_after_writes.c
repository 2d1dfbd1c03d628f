// Checks that no fatal signal has a handler, writes 300 blocks, then stores to a protected page.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 139
// expect: posix open crashed.dat calls=1
// expect: posix write crashed.dat calls=300 bytes=76800
#include "check.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

int main(void)
{
    static char block[256];
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    int fd = open("crashed.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < 300; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);

    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction current;
        CHECK(sigaction(fatal[i], NULL, &current) == 0);
        CHECK(current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN);
    }

    volatile char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    *page = 1;
    return 1;
}
