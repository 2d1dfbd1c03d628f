// A vfork child moves another file onto the parent's descriptor number, execs and writes to it.
// The parent's later writes on that number still belong to its own file.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write parent.dat calls=20 bytes=2000
// expect: posix write child.dat calls=5 bytes=500
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_blocks(int fd, int count)
{
    static char block[100];
    for (int i = 0; i < count; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        write_blocks(atoi(argv[1]), 5);
        return 0;
    }
    int mine = open("parent.dat", O_WRONLY | O_CREAT, 0644);
    int theirs = open("child.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(mine >= 0 && theirs >= 0);
    char number[16];
    snprintf(number, sizeof number, "%d", mine);
    write_blocks(mine, 10);

    pid_t pid = vfork();
    if (pid == 0) {
        dup2(theirs, mine); // NOLINT(clang-analyzer-unix.Vfork): real programs do this
        close(theirs);
        execl(argv[0], argv[0], number, (char *)NULL);
        _exit(127);
    }
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    write_blocks(mine, 10);
    CHECK(lseek(mine, 0, SEEK_CUR) == 2000);
    CHECK(lseek(theirs, 0, SEEK_CUR) == 500);
    return 0;
}
