#include "tracer/layers/unseen.h"

#include "tracer/descriptors.h"

#include <unistd.h>

struct library_family liburing = {.probe = "io_uring_queue_init"};

void notice_unseen(enum unseen way)
{
    static const char *const sentences[] = {
        [UNSEEN_IO_URING] = "the program uses io_uring, whose requests cannot be seen",
        [UNSEEN_KERNEL_AIO] = "the program uses Linux AIO (libaio), whose requests cannot be seen",
        [UNSEEN_SYSTEM_CALL] =
            "the program reads or writes files through syscall(), which is not recorded",
    };
    static _Atomic bool is_stated[COUNT_OF(sentences)];
    if (!is_stated[way] && !atomic_exchange(&is_stated[way], true))
        process_state_blind_spot(sentences[way]);
}

void notice_direct_transfer(struct process *process, int fd)
{
    /* Allocators read their settings and write their messages this way, and those are no news. */
    struct description *description = fd > STDERR_FILENO ? descriptor_find(process, fd) : NULL;
    if (description && description->kind == KIND_UNKNOWN)
        description_inspect(description, fd);
    if (description && description->kind == KIND_SEEKABLE)
        notice_unseen(UNSEEN_SYSTEM_CALL);
}
