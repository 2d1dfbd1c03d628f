// Opens, stats, renames and unlinks files through directory descriptors while changing directory.
// The writes go to left/by_dirfd.dat, right/by_cwd.dat and left/moved.dat.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix open by_dirfd.dat calls=1
// expect: posix write by_dirfd.dat calls=2 bytes=200
// expect: posix write by_cwd.dat calls=1 bytes=50
// expect: posix write moved.dat calls=1 bytes=25
// expect: posix rename moved.dat calls=1
// expect: posix stat moved.dat calls=1
// expect: posix unlink moved.dat calls=1
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void)
{
    static char block[100];
    CHECK(mkdir("left", 0755) == 0 && mkdir("right", 0755) == 0);
    int left = open("left", O_RDONLY | O_DIRECTORY);
    int right = open("right", O_RDONLY | O_DIRECTORY);
    CHECK(left >= 0 && right >= 0);

    int by_dirfd = openat(left, "by_dirfd.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(write(by_dirfd, block, 100) == 100);
    CHECK(chdir("right") == 0);
    CHECK(write(by_dirfd, block, 100) == 100);
    int by_cwd = openat(AT_FDCWD, "by_cwd.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(write(by_cwd, block, 50) == 50);

    CHECK(fchdir(left) == 0);
    int moved = open("moved.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(write(moved, block, 25) == 25);
    CHECK(close(by_dirfd) == 0 && close(by_cwd) == 0 && close(moved) == 0);

    struct stat info;
    CHECK(renameat(left, "moved.dat", right, "moved.dat") == 0);
    CHECK(fstatat(right, "moved.dat", &info, 0) == 0 && info.st_size == 25);
    CHECK(unlinkat(right, "moved.dat", 0) == 0);
    return 0;
}
