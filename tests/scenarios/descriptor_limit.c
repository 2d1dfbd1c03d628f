// Lowers the descriptor limit to 64 and opens one file until EMFILE, expecting every number from 3.
// With none to spare it writes from a new thread and from the main one, and exits.
// build: cc -O2 -pthread {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix open crowded.dat calls=62 failed=1
// expect: posix write crowded.dat calls=24400 bytes=244000
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LIMIT = 64 };

static void *write_to_all(void *arg)
{
    for (int round = 0; round < 200; round++)
        for (int fd = 3; fd < LIMIT; fd++)
            CHECK(write(fd, "0123456789", 10) == 10);
    return arg;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    for (int fd = 3; fd < LIMIT; fd++)
        CHECK(open("crowded.dat", O_WRONLY | O_CREAT, 0644) == fd);
    CHECK(open("crowded.dat", O_WRONLY) == -1 && errno == EMFILE);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, write_to_all, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    write_to_all(NULL);
    return 0;
}
