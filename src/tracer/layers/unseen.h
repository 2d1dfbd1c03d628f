/* Ways to do I/O that pass no wrapper. The trace says that the program uses them. */
#pragma once

#include "tracer/call.h"
#include "tracer/library.h"

enum unseen { UNSEEN_IO_URING, UNSEEN_KERNEL_AIO, UNSEEN_SYSTEM_CALL };

extern struct library_family liburing;

void notice_unseen(enum unseen way);

/* A read or write through syscall(). It matters if `fd` is a file. */
void notice_direct_transfer(struct process *process, int fd);
