// Writes 1000 blocks, syncs, and is killed by SIGKILL with the file still open.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 137
// expect: posix open killed.dat calls=1
// expect: posix write killed.dat calls=1000 bytes=512000
// expect: posix sync killed.dat calls=1
#include "check.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    static char block[512];
    int fd = open("killed.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < 1000; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
    CHECK(fsync(fd) == 0);
    kill(getpid(), SIGKILL);
    return 1;
}
