// Forks four children in turn; each writes through an inherited descriptor and to a file it opens.
// The parent writes before and after them, and its early writes must be counted only once.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix open inherited.dat calls=1
// expect: posix write inherited.dat calls=60 bytes=6000 extent=6000
// expect: posix open children.dat calls=4
// expect: posix write children.dat calls=4 bytes=400
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[100];

static void write_ten(int fd)
{
    for (int i = 0; i < 10; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
}

int main(void)
{
    int fd = open("inherited.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    write_ten(fd);
    for (int child = 0; child < 4; child++) {
        pid_t pid = fork();
        CHECK(pid >= 0);
        if (pid == 0) {
            write_ten(fd);
            int own = open("children.dat", O_WRONLY | O_CREAT, 0644);
            CHECK(pwrite(own, block, sizeof block, child * 100) == sizeof block);
            exit(0);
        }
        int status;
        CHECK(waitpid(pid, &status, 0) == pid && status == 0);
    }
    write_ten(fd);
    CHECK(lseek(fd, 0, SEEK_CUR) == 6000);
    CHECK(close(fd) == 0);
    return 0;
}
