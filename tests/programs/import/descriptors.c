/* Moves a known number of bytes through each way in which a descriptor can be handed on. */
#include "check.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_FD = 20, CLOSED_FD = 21, THREADS = 3 };

static char data[4096] = "SECRET) = 9\n\"quoted\", <unfinished ...>";

static int create(const char *name)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);
    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t count)
{
    CHECK(write(fd, data, count) == (ssize_t)count);
}

static void reap(pid_t child)
{
    CHECK(child > 0 && waitpid(child, NULL, __WALL) == child);
}

static void transfers(void)
{
    char room[sizeof data];
    int fd = create("plain");
    put(fd, 100);
    CHECK(pwrite(fd, data, 50, 1000) == 50);
    CHECK(writev(fd, (struct iovec[]){{data, 10}, {data, 20}}, 2) == 30);
    CHECK(lseek(fd, 40, SEEK_SET) == 40);
    CHECK(read(fd, room, sizeof room) == 1010);

    int copy = create("copy");
    CHECK(sendfile(copy, fd, &(off_t){5}, 64) == 64);
    CHECK(copy_file_range(fd, &(off_t){0}, copy, NULL, 6, 0) == 6);
    CHECK(dup2(copy, fd) == fd);
    put(fd, 7);
    close(fd);
    close(copy);

    fd = open("plain", O_WRONLY);
    CHECK(read(fd, room, 10) == -1);
    close(fd);
    fd = create("a \"b\", <c>) = 1\n\303\251");
    put(fd, 13);
    close(fd);
}

static void *in_thread(void *fd)
{
    for (int i = 0; i < 20; i++)
        CHECK(pwrite(*(int *)fd, data, 8, 8L * i) == 8);
    return NULL;
}

static void threads(void)
{
    int fd = create("threads");
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&all[i], NULL, in_thread, &fd) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
    close(fd);
}

static void children(char *program)
{
    int fd = create("parent");
    put(fd, 1);
    pid_t child = fork();
    if (child == 0) {
        put(fd, 2);
        close(fd);
        CHECK(mkdir("sub", 0755) == 0 && chdir("sub") == 0);
        put(create("child"), 4);
        CHECK(dup2(create("../kept"), KEPT_FD) == KEPT_FD);
        CHECK(dup3(create("closed"), CLOSED_FD, O_CLOEXEC) == CLOSED_FD);
        execl(program, program, "again", NULL);
    }
    reap(child);
    put(fd, 8);
    close(fd);

    child = fork();
    if (child == 0) {
        close(create("killed"));
        raise(SIGKILL);
    }
    reap(child);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        put(KEPT_FD, 16);
        CHECK(write(CLOSED_FD, data, 1) == -1);
        put(create("../after_exec"), 32);
        return 7;
    }
    transfers();
    CHECK(write(STDERR_FILENO, "42 f(x) = 3\n", 12) == 12);
    threads();
    children(argv[0]);
    CHECK(write(STDERR_FILENO, "no newline (\"", 13) == 13);
    return 0;
}
