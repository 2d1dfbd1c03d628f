// Eight threads write at once to one shared descriptor, and reopen a second file to read it.
// build: cc -O2 -pthread {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write shared.dat calls=16000 bytes=1024000 extent=1024000
// expect: posix open input.dat calls=1601
// expect: posix read input.dat calls=1600 bytes=102400
// expect: posix close input.dat calls=1601
#include "check.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 8, WRITES = 2000, BLOCK = 64 };

static int shared;
static pthread_barrier_t start;

static void *work(void *arg)
{
    long id = (long)arg;
    char block[BLOCK] = {0};
    pthread_barrier_wait(&start);
    for (int i = 0; i < WRITES; i++) {
        CHECK(pwrite(shared, block, BLOCK, (id * WRITES + i) * BLOCK) == BLOCK);
        if (i % 10 == 0) {
            int fd = open("input.dat", O_RDONLY);
            CHECK(read(fd, block, BLOCK) == BLOCK);
            CHECK(close(fd) == 0);
        }
    }
    return NULL;
}

int main(void)
{
    int input = open("input.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(ftruncate(input, BLOCK) == 0 && close(input) == 0);
    shared = open("shared.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(shared >= 0);

    pthread_t threads[THREADS];
    CHECK(pthread_barrier_init(&start, NULL, THREADS) == 0);
    for (long id = 0; id < THREADS; id++)
        CHECK(pthread_create(&threads[id], NULL, work, (void *)id) == 0);
    for (int id = 0; id < THREADS; id++)
        CHECK(pthread_join(threads[id], NULL) == 0);
    CHECK(close(shared) == 0);
    return 0;
}
