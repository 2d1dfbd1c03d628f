/* Each mode does one job, either in the way that a rule looks for or in a better one. */
#include "modes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char buffer[MIB];

static int create(const char *path)
{
    int fd = open(path, O_CREAT | O_RDWR, 0600);
    CHECK(fd >= 0);
    return fd;
}

/* A file of holes takes no time to make. */
static int create_sized(const char *path, off_t size)
{
    int fd = create(path);
    CHECK(ftruncate(fd, size) == 0);
    return fd;
}

static void put(int fd, size_t size, off_t offset)
{
    CHECK(pwrite(fd, buffer, size, offset) == (ssize_t)size);
}

static void get(int fd, size_t size, off_t offset)
{
    CHECK(pread(fd, buffer, size, offset) == (ssize_t)size);
}

static void set_limit(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void in_pieces(void (*move)(int, size_t, off_t), bool sick)
{
    int fd = create_sized("data", MIB);
    for (off_t at = 0, size = sick ? 256 : MIB; at < MIB; at += size)
        move(fd, (size_t)size, at);
}

static void small_writes(bool sick)
{
    in_pieces(put, sick);
}

static void small_reads(bool sick)
{
    in_pieces(get, sick);
}

static void small_writes_everywhere(bool sick)
{
    for (char name[] = "a.dat"; *name <= 'z'; ++*name) {
        int fd = create(name);
        for (int i = 0; i < (sick ? 100 : 1); i++)
            put(fd, 8, 8L * i);
        close(fd);
    }
}

static void scattered(void (*move)(int, size_t, off_t), bool sick)
{
    int fd = create_sized("data", MIB);
    for (int i = 0; i < 4096; i++)
        move(fd, 256, 256L * (sick ? i * 2039 % 4096 : i));
}

static void random_writes(bool sick)
{
    scattered(put, sick);
}

static void random_reads(bool sick)
{
    scattered(get, sick);
}

static void shifted(void (*move)(int, size_t, off_t), bool sick)
{
    struct stat status;
    int fd = create("data");
    CHECK(fstat(fd, &status) == 0 && ftruncate(fd, 1001 * status.st_blksize) == 0);
    for (int i = 0; i < 1000; i++)
        move(fd, (size_t)status.st_blksize, i * status.st_blksize + (sick ? 100 : 0));
}

static void misaligned_writes(bool sick)
{
    shifted(put, sick);
}

static void misaligned_reads(bool sick)
{
    shifted(get, sick);
}

static void stdio_writes(bool sick)
{
    FILE *file = fopen("data", "w");
    for (size_t at = 0, size = sick ? KIB : MIB; at < 17 * MIB; at += size)
        CHECK(fwrite(buffer, size, 1, file) == 1);
}

static void stdio_reads(bool sick)
{
    close(create_sized("data", 17 * MIB));
    FILE *file = fopen("data", "r");
    while (fread(buffer, sick ? KIB : MIB, 1, file) == 1)
        continue;
}

static void redundant_reads(bool sick)
{
    int fd = create_sized("data", 20 * MIB);
    for (off_t i = 0; i < 20; i++)
        get(fd, MIB, sick ? 0 : i * MIB);
}

/* The healthy one writes as much, but makes a new file each time. */
static void write_amplification(bool sick)
{
    for (int i = 0; i < 20; i++) {
        int fd = create("data");
        put(fd, MIB, 0);
        close(fd);
        if (!sick)
            unlink("data");
    }
}

static void reopening(bool sick)
{
    int fd = create("data");
    for (int i = 0; i < 300; i++) {
        put(fd, 8, 8L * i);
        if (sick) {
            close(fd);
            fd = create("data");
        }
    }
}

static void frequent_syncs(bool sick)
{
    int fd = create("data");
    for (int i = 0; i < 100; i++) {
        put(fd, 8, 8L * i);
        if (sick || i == 99)
            CHECK(fdatasync(fd) == 0);
    }
}

static void failed_lookups(bool sick)
{
    close(create("data"));
    for (int i = 0; i < 2000; i++) {
        char name[64];
        snprintf(name, sizeof name, "modules/part%d.so", i);
        CHECK(access(sick ? name : "data", R_OK) == (sick ? -1 : 0));
    }
}

/* Storage is slow for names that begin with `slow`; see slow_storage.c. */
static void metadata_time(bool sick)
{
    for (int i = 0; i < 100; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s.%d", sick ? "slow" : "fast", i);
        int fd = create(name);
        put(fd, 8, 0);
        close(fd);
    }
}

static void failed_write(bool sick)
{
    int fd = open(sick ? "/dev/full" : "/dev/null", O_WRONLY);
    CHECK(write(fd, buffer, 8) == (sick ? -1 : 8));
}

static void failed_read(bool sick)
{
    close(create("data"));
    CHECK(read(open("data", sick ? O_WRONLY : O_RDONLY), buffer, 8) == (sick ? -1 : 0));
}

/* The write stops where the buffer does. */
static void short_write(bool sick)
{
    char *pages = mmap(NULL, 2 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + MIB, MIB, PROT_NONE) == 0);
    int fd = create("data");
    ssize_t written = pwrite(fd, pages, 2 * MIB, 0);
    CHECK(written > 0 && written <= MIB);
    put(fd, 8, sick ? 2 * MIB : written);
}

static void oversized_transfer(bool sick)
{
    size_t size = sick ? 3072UL * MIB : 1024UL * MIB;
    char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(write(open("/dev/null", O_WRONLY), pages, size) > 0);
    /* Room for more than there is makes no transfer. */
    CHECK(read(create("data"), pages, 3072UL * MIB) == 0);
}

static void descriptor_leak(bool sick)
{
    for (int i = 0; i < 100; i++) {
        char name[64];
        snprintf(name, sizeof name, "part.%d", i);
        int fd = create(name);
        if (!sick)
            close(fd);
    }
}

/* With a limit of 128. */
static void near_the_limit(bool sick)
{
    int last = 0;
    for (int i = 0; i < (sick ? 110 : 60); i++)
        last = create("data");
    CHECK(close_range(3, (unsigned)last, 0) == 0);
}

/* Both keep their files open to the end, but one goes on using them. */
static void many_files(bool sick)
{
    int fds[70];
    for (int i = 0; i < 70; i++)
        put(fds[i] = create("data"), 8, 0);
    for (int i = 0; i < 70 && !sick; i++)
        put(fds[i], 8, 8);
}

static void temporary_leak(bool sick)
{
    char name[] = "segmentXXXXXX";
    for (int i = 0, fd; i < 200 && (fd = mkstemp(strcpy(name, "segmentXXXXXX"))) >= 0; i++)
        if (!sick)
            close(fd);
    CHECK(!fopen("results", "w") == sick);
}

static void pipe_leak(bool sick)
{
    set_limit(RLIMIT_NOFILE, 64);
    for (int i = 0, ends[2]; i < 100 && pipe(ends) == 0; i++) {
        close(ends[0]);
        if (!sick)
            close(ends[1]);
    }
}

static void descriptor_limit(bool sick)
{
    set_limit(RLIMIT_NOFILE, sick ? 3 : 64);
    CHECK((open("/dev/null", O_RDONLY) < 0) == sick);
}

static void died_in_call(bool sick)
{
    FILE *file = fopen("data", "w");
    char *volatile data = sick ? (char *)8 : buffer;
    fwrite(buffer, 1, 8, file);
    fwrite(data, 1, 64, file);
    /* A crash between calls is no call's fault. */
    raise(SIGSEGV);
}

/* Locks */

static int lock(int fd, int command, short type, off_t start)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = 100});
}

static void end_child(pid_t child)
{
    int status;
    if (child == 0)
        exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void lock_contention(bool sick)
{
    int fd = create("data");
    CHECK(lock(fd, F_SETLK, F_WRLCK, 0) == 0);
    pid_t child = fork();
    for (int i = 0; child == 0 && i < 200; i++)
        CHECK(lock(fd, F_SETLK, F_WRLCK, sick ? 50 : 100) == (sick ? -1 : 0));
    end_child(child);
}

/* Whichever asks second closes the circle, is refused, and lets go. */
static void failed_lock(bool sick)
{
    int fd = create("data"), ready[2];
    CHECK(pipe(ready) == 0 && lock(fd, F_SETLK, F_WRLCK, 0) == 0);
    pid_t child = fork();
    off_t own = child ? 0 : 100;
    if (child == 0)
        CHECK(lock(fd, F_SETLK, F_WRLCK, own) == 0 && write(ready[1], buffer, 1) == 1);
    else
        CHECK(read(ready[0], buffer, 1) == 1);
    CHECK(lock(fd, F_SETLKW, F_WRLCK, sick ? 100 - own : own) == 0 || errno == EDEADLK);
    close(fd);
    end_child(child);
}

static void ignore(int number)
{
    (void)number;
}

static void timed_out_lock(bool sick)
{
    CHECK(flock(create("data"), sick ? LOCK_EX : LOCK_SH) == 0);
    pid_t child = fork();
    if (child == 0) {
        int fd = create("data");
        CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
        alarm(2);
        CHECK(flock(fd, LOCK_SH) == (sick ? -1 : 0));
    }
    end_child(child);
}

/* Polling */

static void endless_polling(bool sick)
{
    int fd = create("data");
    for (int i = 0; i < 12000; i++) {
        CHECK(access("ready", F_OK) == -1);
        if (!sick && i % 50 == 0)
            put(fd, 8, i);
    }
    raise(SIGKILL);
}

static void busy_waiting(bool sick)
{
    for (int i = 0; i < (sick ? 1200 : 12); i++) {
        CHECK(access("ready", F_OK) == -1);
        usleep(sick ? 1000 : 100000);
    }
    close(create("data"));
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        MODE(small_writes),
        MODE(small_reads),
        MODE(small_writes_everywhere),
        MODE(random_writes),
        MODE(random_reads),
        MODE(misaligned_writes),
        MODE(misaligned_reads),
        MODE(stdio_writes),
        MODE(stdio_reads),
        MODE(redundant_reads),
        MODE(write_amplification),
        MODE(reopening),
        MODE(frequent_syncs),
        MODE(failed_lookups),
        MODE(metadata_time),
        MODE(failed_write),
        MODE(failed_read),
        MODE(short_write),
        MODE(oversized_transfer),
        MODE(descriptor_leak),
        MODE(near_the_limit),
        MODE(many_files),
        MODE(temporary_leak),
        MODE(pipe_leak),
        MODE(descriptor_limit),
        MODE(died_in_call),
        MODE(lock_contention),
        MODE(failed_lock),
        MODE(timed_out_lock),
        MODE(endless_polling),
        MODE(busy_waiting),
        {0},
    };
    run_mode(modes, argc, argv);
    return 0;
}
