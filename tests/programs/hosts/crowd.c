/* Starts so many processes, which each write a byte and are then all alive at once. */
#include "check.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = atoi(argv[1]), arrival[2], release[2];
    char byte;
    CHECK(pipe(arrival) == 0 && pipe(release) == 0);
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            close(release[1]);
            CHECK(pwrite(open("crowded", O_WRONLY | O_CREAT, 0600), "x", 1, i) == 1);
            CHECK(write(arrival[1], "x", 1) == 1);
            return (int)read(release[0], &byte, 1);
        }
    }
    close(arrival[1]);
    for (int i = 0; i < count; i++)
        CHECK(read(arrival[0], &byte, 1) == 1);
    close(release[1]);
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    return 0;
}
