/* A program of several cases, of which its first argument names one. */
#pragma once

#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name) \
    static void name(void); \
    __attribute__((used, section("cases"))) static const struct test_case case_##name = {#name, \
                                                                                         name}; \
    static void name(void)

extern const struct test_case __start_cases[], __stop_cases[];

static char **arguments;

int main(int argc, char **argv)
{
    arguments = argv;
    const struct test_case *each = __start_cases;
    while (argc > 1 && each < __stop_cases && strcmp(each->name, argv[1]) != 0)
        each++;
    CHECK(argc > 1 && each < __stop_cases);
    each->run();
    return 0;
}

static inline int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);
    return fd;
}

static inline void put(int fd, const char *text)
{
    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
}

static inline void await(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, __WALL) == child && status == 0);
}

static inline pthread_t start_thread(void *(*task)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, task, NULL) == 0);
    return thread;
}

/* Numbers that no model predicts, so that calls fill the trace quickly. */
static inline long noise(void)
{
    static unsigned long state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (long)(state >> 40);
}
