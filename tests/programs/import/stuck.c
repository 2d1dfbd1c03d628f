/* Waits for a lock that its child holds, or polls for a file that never comes, until a signal. */
#include "check.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "poll") == 0) {
        for (int i = 0; i < 1500; i++)
            CHECK(access("ready", F_OK) != 0);
        raise(SIGTERM);
    }
    int fd = open("locked", O_RDWR | O_CREAT, 0644);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 10, .l_len = 20};
    int held[2];
    CHECK(pipe(held) == 0);
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        CHECK(fcntl(fd, F_SETLK, &lock) == 0);
        close(held[1]);
        pause();
    }
    close(held[1]);
    CHECK(read(held[0], &(char){0}, 1) == 0);
    alarm(2);
    return fcntl(fd, F_SETLKW, &lock);
}
