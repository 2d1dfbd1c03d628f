/* I/O that passes no wrapper. */
#include "cases.h"

#include <liburing.h>
#include <sys/syscall.h>

CASE(ring_by_system_call)
{
    syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
}

CASE(ring_by_library)
{
    struct io_uring ring;
    io_uring_queue_init(4, &ring, 0);
}

CASE(kernel_aio)
{
    syscall(SYS_io_submit, 0, 0, NULL);
}

CASE(write_by_system_call)
{
    int fd = create("data");
    put(fd, "a");
    CHECK(syscall(SYS_write, fd, "unseen", 6) == 6);
    put(fd, "bb");
}
