// Writes one file, execs itself with an empty environment, and writes another.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write before_exec.dat calls=10 bytes=1000
// expect: posix write after_exec.dat calls=20 bytes=2000
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void write_file(const char *name, int count)
{
    static char block[100];
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < count; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
    CHECK(close(fd) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        CHECK(getenv("PATH") == NULL);
        write_file("after_exec.dat", 20);
        return 0;
    }
    write_file("before_exec.dat", 10);
    char *args[] = {argv[0], "again", NULL};
    char *empty[] = {NULL};
    execve(argv[0], args, empty);
    return 1;
}
