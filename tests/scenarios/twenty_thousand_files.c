// Creates 20,000 files of 16 bytes: the same 100 names in each of 200 directories.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write part_00.dat calls=200 bytes=3200
// expect: posix write part_50.dat calls=200 bytes=3200
// expect: posix open part_99.dat calls=200
// expect: posix write part_99.dat calls=200 bytes=3200
// expect: posix close part_99.dat calls=200
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void)
{
    char name[64];
    for (int directory = 0; directory < 200; directory++) {
        snprintf(name, sizeof name, "set_%03d", directory);
        CHECK(mkdir(name, 0755) == 0);
        for (int part = 0; part < 100; part++) {
            snprintf(name, sizeof name, "set_%03d/part_%02d.dat", directory, part);
            int fd = open(name, O_WRONLY | O_CREAT | O_EXCL, 0644);
            CHECK(fd >= 0);
            CHECK(write(fd, "0123456789abcdef", 16) == 16);
            CHECK(close(fd) == 0);
        }
    }
    return 0;
}
