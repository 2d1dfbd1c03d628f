// Writes 100 blocks and leaves through _exit, so no atexit handler or destructor runs.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 7
// expect: posix open hasty.dat calls=1
// expect: posix write hasty.dat calls=100 bytes=102400
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void must_not_run(void)
{
    _exit(1);
}

int main(void)
{
    static char block[1024];
    CHECK(atexit(must_not_run) == 0);
    int fd = open("hasty.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < 100; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
    _exit(7);
}
