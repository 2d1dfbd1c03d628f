// Appends in turn through two O_APPEND descriptors to a file that already holds 1000 bytes.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write journal.log calls=11 bytes=1100 extent=1100
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    static char block[1000];
    int fd = open("journal.log", O_WRONLY | O_CREAT, 0644);
    CHECK(write(fd, block, 1000) == 1000);
    CHECK(close(fd) == 0);

    int writers[] = {open("journal.log", O_WRONLY | O_APPEND),
                     open("journal.log", O_WRONLY | O_APPEND)};
    CHECK(lseek(writers[0], 0, SEEK_CUR) == 0);
    for (int i = 0; i < 10; i++)
        CHECK(write(writers[i % 2], block, 10) == 10);
    CHECK(close(writers[0]) == 0 && close(writers[1]) == 0);
    return 0;
}
