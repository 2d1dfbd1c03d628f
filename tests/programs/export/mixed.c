/* A little of everything that a timeline must cope with: threads, a child, nested calls, a copy, a
 * short asynchronous read, a failure, a jump out of a call, and death inside one. */
#include "check.h"

#include <aio.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[1000];
static sigjmp_buf after_timeout;

static void *write_file(void *name)
{
    int fd = open(name, O_WRONLY | O_CREAT, 0644);
    for (int i = 0; i < 100; i++)
        CHECK(write(fd, block, (size_t)i) == i);
    CHECK(close(fd) == 0);
    return NULL;
}

static void jump(int number)
{
    siglongjmp(after_timeout, number);
}

static void wait_for_alarm(int fd, void (*handler)(int))
{
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200000}, NULL);
    CHECK(read(fd, block, 1) < 0);
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, write_file, "thread, \"quoted\" \xff.dat") == 0);
    write_file("main.dat");
    CHECK(pthread_join(thread, NULL) == 0);
    if (fork() == 0)
        _exit(write_file("child.dat") != NULL);
    CHECK(wait(NULL) > 0 && open("missing", O_RDONLY) < 0);

    int from = open("main.dat", O_RDONLY);
    int to = open("copy.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(sendfile(to, from, NULL, 3000) == 3000 && lseek(from, 7, SEEK_SET) == 7 &&
          fsync(to) == 0);
    struct aiocb request = {.aio_fildes = from,
                            .aio_buf = block,
                            .aio_nbytes = 500,
                            .aio_offset = 4900,
                            .aio_lio_opcode = LIO_READ};
    CHECK(lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL) == 0 &&
          unlink("copy.dat") == 0);

    CHECK(mkfifo("fifo", 0600) == 0);
    int fifo = open("fifo", O_RDWR);
    if (!sigsetjmp(after_timeout, 1))
        wait_for_alarm(fifo, jump);
    write_file("late.dat");
    wait_for_alarm(fifo, SIG_DFL);
}
