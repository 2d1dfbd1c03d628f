#include "store/claim.h"

#include "format/directory.h"
#include "store/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <time.h>

/* Job ids repeat, so the first ranks also tick a box each: a second run finds its box ticked.
 * More boxes would have a whole machine write to one file. */
enum { RANK_BOXES = 64 };

/* The rank that created the file is about to write it. */
enum { EMPTY_FILE_TRIES = 200, EMPTY_FILE_PAUSE_NS = 10000000 };

struct claim {
    const char *path;
    int64_t run;
    int rank;
};

static long write_run_file(long fd, const struct claim *claim)
{
    char content[RUN_LINE_BYTES + RANK_BOXES + 2];
    struct text text = text_in(content, sizeof content);
    text_add(&text, RUN_FILE_TITLE);
    text_add_number(&text, claim->run);
    text_add(&text, "\n");
    for (int box = 0; box < RANK_BOXES; box++)
        text_add(&text, box == claim->rank ? "x" : ".");
    text_add(&text, "\n");
    long written = SYSTEM_CALL(SYS_write, fd, content, text.length);
    if (written == (long)text.length)
        return 0;
    SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, claim->path, 0);
    return written < 0 ? written : -ENOSPC;
}

static long join_run_file(long fd, const struct claim *claim)
{
    char content[RUN_LINE_BYTES + RANK_BOXES + 1] = {0};
    if (SYSTEM_CALL(SYS_read, fd, content, sizeof content - 1) == 0)
        return -EAGAIN;
    if (run_of_line(content) != claim->run)
        return -EEXIST;
    if (claim->rank < 0 || claim->rank >= RANK_BOXES)
        return 0;
    long box = strchr(content, '\n') + 1 - content + claim->rank;
    if (box >= (long)sizeof content || content[box] != '.')
        return -EEXIST;
    SYSTEM_CALL(SYS_pwrite64, fd, "x", 1, box);
    return 0;
}

static long claim_task(void *argument)
{
    const struct claim *claim = argument;
    long fd =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, claim->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool first = fd != -EEXIST;
    if (!first)
        fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, claim->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return first ? fd : -EEXIST;
    long result = first ? write_run_file(fd, claim) : join_run_file(fd, claim);
    SYSTEM_CALL(SYS_close, fd);
    return result;
}

long claim_directory(const char *directory, int64_t run, int rank)
{
    char buffer[PATH_MAX];
    struct text path = text_in(buffer, sizeof buffer);
    text_add(&path, directory);
    text_add(&path, "/" RUN_FILE);
    if (path.cut)
        return -ENAMETOOLONG;
    for (char *slash = strchr(buffer + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        long made = SYSTEM_CALL(SYS_faccessat, AT_FDCWD, buffer, F_OK) == 0
                        ? 0
                        : SYSTEM_CALL(SYS_mkdirat, AT_FDCWD, buffer, 0777);
        *slash = '/';
        if (made && made != -EEXIST)
            return made;
    }

    struct claim claim = {buffer, run, rank};
    for (int tries = 0; tries < EMPTY_FILE_TRIES; tries++) {
        long result = with_private_descriptors(claim_task, &claim);
        if (result != -EAGAIN)
            return result;
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = EMPTY_FILE_PAUSE_NS});
    }
    return -EEXIST;
}

void add_fresh_name(struct text *name, const char *program, int64_t run)
{
    const char *slash = strrchr(program, '/');
    const char *base = slash ? slash + 1 : program;
    text_add(name, "iotrail-");
    text_add_bytes(name, base, strnlen(base, 64));
    text_add(name, "-");
    text_add_number(name, run);
}
