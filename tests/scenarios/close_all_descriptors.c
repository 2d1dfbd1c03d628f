// Closes every descriptor above 2 with close_range, then reuses the numbers for a pipe and a file.
// The pipe's traffic must not be charged to the old file, nor any foreign byte enter the new one.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write before.dat calls=10 bytes=1000
// expect: posix write after.dat calls=20000 bytes=2000000
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_blocks(int fd, int count)
{
    static char block[100];
    for (int i = 0; i < count; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
}

int main(void)
{
    CHECK(open("unused.dat", O_WRONLY | O_CREAT, 0644) == 3);
    CHECK(open("before.dat", O_WRONLY | O_CREAT, 0644) == 4);
    write_blocks(4, 10);

    CHECK(close_range(3, ~0U, 0) == 0);

    int ends[2];
    CHECK(pipe(ends) == 0 && ends[0] == 3 && ends[1] == 4);
    write_blocks(ends[1], 3);
    CHECK(open("after.dat", O_WRONLY | O_CREAT, 0644) == 5);
    write_blocks(5, 20000);

    char drained[1000];
    struct stat info;
    CHECK(read(ends[0], drained, sizeof drained) == 300);
    CHECK(fstat(5, &info) == 0 && info.st_size == 2000000);
    return 0;
}
