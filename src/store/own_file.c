#include "store/own_file.h"

#include "store/system.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Above what programs use, and below the usual limit. */
enum { LOWEST_KEPT = 1000 };

struct use {
    const char *path;
    int flags;
    long (*task)(long fd, void *);
    void *argument;
};

static long open_and_use(void *argument)
{
    const struct use *use = argument;
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, use->path, use->flags | O_CLOEXEC, 0666);
    if (fd < 0)
        return fd;
    long result = use->task(fd, use->argument);
    long closed = SYSTEM_CALL(SYS_close, fd);
    return result ? result : closed;
}

/* The program may have closed the descriptor, or put a file of its own there. */
static bool is_kept(const struct own_file *file)
{
    struct stat status = {0};
    return file->kept.fd && SYSTEM_CALL(SYS_fstat, file->kept.fd, &status) == 0 &&
           status.st_nlink && status.st_dev == file->kept.device &&
           status.st_ino == file->kept.inode;
}

long own_file_use(const struct own_file *file, int flags, long (*task)(long fd, void *),
                  void *argument)
{
    if (!is_kept(file))
        return with_private_descriptors(open_and_use,
                                        &(struct use){file->path, flags, task, argument});
    uint64_t mask = signals_block();
    long result = task(file->kept.fd, argument);
    signals_retract(result);
    signals_restore(mask);
    return result;
}

void own_file_keep(struct own_file *file, int flags)
{
    long fd = is_kept(file) ? -1 : SYSTEM_CALL(SYS_openat, AT_FDCWD, file->path, flags | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat status = {0};
    SYSTEM_CALL(SYS_fstat, fd, &status);
    long high = SYSTEM_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, LOWEST_KEPT);
    SYSTEM_CALL(SYS_close, fd);
    file->kept.device = status.st_dev;
    file->kept.inode = status.st_ino;
    file->kept.fd = high < 0 ? 0 : (int)high;
}
