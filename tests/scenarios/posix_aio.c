// Queues eight aio_write requests, then reads them back with lio_listio; the last read is short.
// build: cc -O2 {src} -o {exe} -lrt
// run: {exe}
// exit: 0
// expect: posix write async.dat calls=8 bytes=32768 extent=32768
// expect: posix read async.dat bytes=32768 extent=32768
#include "check.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITES = 8, WRITE_SIZE = 4096, READS = 4, READ_SIZE = 10000 };

int main(void)
{
    static char data[READS * READ_SIZE];
    static struct aiocb writes[WRITES], reads[READS];
    int fd = open("async.dat", O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);

    for (int i = 0; i < WRITES; i++) {
        writes[i] = (struct aiocb){.aio_fildes = fd,
                                   .aio_buf = data,
                                   .aio_nbytes = WRITE_SIZE,
                                   .aio_offset = i * WRITE_SIZE,
                                   .aio_sigevent.sigev_notify = SIGEV_NONE};
        CHECK(aio_write(&writes[i]) == 0);
    }
    for (int i = 0; i < WRITES; i++) {
        const struct aiocb *pending = &writes[i];
        while (aio_error(pending) == EINPROGRESS)
            aio_suspend(&pending, 1, NULL);
        CHECK(aio_return(&writes[i]) == WRITE_SIZE);
    }

    struct aiocb *list[READS];
    for (int i = 0; i < READS; i++) {
        reads[i] = (struct aiocb){.aio_fildes = fd,
                                  .aio_buf = data + i * READ_SIZE,
                                  .aio_nbytes = READ_SIZE,
                                  .aio_offset = i * READ_SIZE,
                                  .aio_lio_opcode = LIO_READ,
                                  .aio_sigevent.sigev_notify = SIGEV_NONE};
        list[i] = &reads[i];
    }
    CHECK(lio_listio(LIO_WAIT, list, READS, NULL) == 0);
    ssize_t total = 0;
    for (int i = 0; i < READS; i++)
        total += aio_return(&reads[i]);
    CHECK(total == WRITES * WRITE_SIZE);
    CHECK(close(fd) == 0);
    return 0;
}
