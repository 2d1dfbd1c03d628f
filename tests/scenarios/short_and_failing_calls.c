// Reads past the end of a file and makes calls that must fail, checking errno after each.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write short.dat calls=2 bytes=1000 failed=1
// expect: posix read short.dat calls=4 bytes=1000 failed=1
// expect: posix open missing.dat calls=1 failed=1
// expect: posix stat missing.dat calls=1 failed=1
// expect: posix unlink missing.dat calls=1 failed=1
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void)
{
    static char block[1000];
    int writer = open("short.dat", O_WRONLY | O_CREAT, 0644);
    int reader = open("short.dat", O_RDONLY);
    CHECK(writer >= 0 && reader >= 0);

    errno = EDOM; // Calls that succeed leave this in place.
    CHECK(write(writer, block, 1000) == 1000 && errno == EDOM);
    CHECK(read(reader, block, 600) == 600 && errno == EDOM);
    CHECK(read(reader, block, 600) == 400 && errno == EDOM);
    CHECK(read(reader, block, 600) == 0 && errno == EDOM);

    struct stat info;
    CHECK(write(reader, block, 10) == -1 && errno == EBADF);
    CHECK(open("missing.dat", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(pread(reader, block, 10, -1) == -1 && errno == EINVAL);
    CHECK(stat("missing.dat", &info) == -1 && errno == ENOENT);
    CHECK(close(-1) == -1 && errno == EBADF);
    CHECK(unlink("missing.dat") == -1 && errno == ENOENT);
    return 0;
}
