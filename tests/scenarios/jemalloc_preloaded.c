// Runs itself twice with jemalloc added to LD_PRELOAD, once in front and once at the end.
// jemalloc does I/O of its own while it starts up. Needs libjemalloc.so.2.
// build: cc -O2 {src} -o {exe} -ldl
// run: {exe}
// exit: 0
// expect: posix write jemalloc_first.dat calls=100 bytes=100000
// expect: posix write jemalloc_last.dat calls=100 bytes=100000
#include "check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_from_heap(const char *name)
{
    CHECK(dlsym(RTLD_DEFAULT, "mallctl") != NULL);
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    CHECK(fd >= 0);
    for (int i = 0; i < 100; i++) {
        char *block = calloc(i + 1, 1000);
        CHECK(block != NULL && write(fd, block, 1000) == 1000);
        free(block);
    }
    CHECK(close(fd) == 0);
}

static void run_with_preload(char *self, char *name, const char *first, const char *second)
{
    char *preload, *args[] = {self, name, NULL};
    pid_t pid;
    int status;
    CHECK(asprintf(&preload, "%s %s", first, second) > 0);
    CHECK(setenv("LD_PRELOAD", preload, 1) == 0);
    free(preload);
    CHECK(posix_spawn(&pid, self, NULL, NULL, args, environ) == 0);
    CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        write_from_heap(argv[1]);
        return 0;
    }
    const char *current = getenv("LD_PRELOAD");
    char *others = strdup(current ? current : "");
    CHECK(others != NULL);
    run_with_preload(argv[0], "jemalloc_first.dat", "libjemalloc.so.2", others);
    run_with_preload(argv[0], "jemalloc_last.dat", others, "libjemalloc.so.2");
    free(others);
    return 0;
}
