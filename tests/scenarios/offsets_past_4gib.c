// Writes and reads a sparse file beyond 4 GiB, by explicit offset and by seeking.
// build: cc -O2 -D_FILE_OFFSET_BITS=64 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write sparse.dat calls=3 bytes=12288 extent=6442455040
// expect: posix read sparse.dat calls=2 bytes=8192 extent=5368713216
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GIB ((off_t)1 << 30)

int main(void)
{
    static char block[4096];
    int fd = open("sparse.dat", O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);
    CHECK(pwrite(fd, block, 4096, 4 * GIB - 2048) == 4096);
    CHECK(pwrite(fd, block, 4096, 5 * GIB) == 4096);
    CHECK(lseek(fd, 6 * GIB, SEEK_SET) == 6 * GIB);
    CHECK(write(fd, block, 4096) == 4096);

    CHECK(lseek(fd, -GIB - 4096, SEEK_CUR) == 5 * GIB);
    CHECK(read(fd, block, 4096) == 4096);
    CHECK(pread(fd, block, 4096, 4 * GIB) == 4096);
    CHECK(close(fd) == 0);
    CHECK(unlink("sparse.dat") == 0);
    return 0;
}
