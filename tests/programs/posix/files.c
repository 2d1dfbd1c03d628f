/* Ways to reach a file. */
#include "cases.h"

#include <aio.h>
#include <dirent.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { PAGE = 1 << 16, OPEN_FILES = 3000 };

static char buffer[PAGE];

/* Each of these calls is one system call of the same name, so strace can tell what is true. */
CASE(broad)
{
    struct iovec pieces[] = {{buffer, 10}, {buffer, 20}};
    struct stat status;
    CHECK(mkdirat(AT_FDCWD, "work", 0755) == 0);
    int directory = openat(AT_FDCWD, "work", O_RDONLY | O_DIRECTORY);
    int fd = openat(directory, "one", O_RDWR | O_CREAT, 0644);
    for (int i = 0; i < 200; i++) {
        long size = noise() % 500, offset = noise() % 9000;
        CHECK(write(fd, buffer, size) == size && pwrite(fd, buffer, size, offset) == size);
        CHECK(lseek(fd, offset, SEEK_SET) == offset && read(fd, buffer, 2 * size) >= 0);
        CHECK(writev(fd, pieces, 2) == 30 && readv(fd, pieces, 2) >= 0);
        CHECK(pread(fd, buffer, size, offset) == size && preadv(fd, pieces, 2, offset) >= 0);
        CHECK(pwritev(fd, pieces, 2, offset) == 30 && pwritev2(fd, pieces, 1, -1, 0) == 10);
    }
    CHECK(fsync(fd) == 0 && fdatasync(fd) == 0 && ftruncate(fd, 100) == 0);
    CHECK(posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM) == 0 && fchmod(fd, 0600) == 0);
    CHECK(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 10}) == 0);
    CHECK(fstatat(directory, "one", &status, 0) == 0 && close(fd) == 0);
    CHECK(linkat(directory, "one", directory, "two", 0) == 0);
    CHECK(symlinkat("two", directory, "three") == 0);
    CHECK(readlinkat(directory, "three", buffer, sizeof buffer) == 3);
    CHECK(renameat2(directory, "two", directory, "one", RENAME_NOREPLACE) == -1);
    CHECK(openat(directory, "missing", O_RDONLY) == -1 && unlinkat(directory, "two", 0) == 0);
    fd = openat(directory, "one", O_RDONLY);
    CHECK(write(fd, buffer, 1) == -1 && read(fd, buffer, sizeof buffer) == 100);
    CHECK(getdents64(directory, buffer, sizeof buffer) > 0 && close(directory) == 0);
}

CASE(duplicates)
{
    int fd = create("data");
    put(fd, "a");
    put(dup(fd), "bb");
    put(fcntl(fd, F_DUPFD_CLOEXEC, 50), "ccc");
    CHECK(close_range(fd, 49, 0) == 0 && create("other") == fd);
    put(50, "dddd");
    CHECK(lseek(50, 0, SEEK_SET) == 0 && fcntl(50, F_SETFL, O_APPEND) == 0);
    put(50, "eeeee");
}

CASE(libc_writes_too)
{
    CHECK(dup2(create("data"), STDERR_FILENO) == STDERR_FILENO);
    put(STDERR_FILENO, "a");
    errno = 0;
    perror("unseen");
    put(STDERR_FILENO, "bb");
}

CASE(copies)
{
    int from = create("from"), to = create("to");
    put(from, "0123456789");
    off_t offset = 2;
    CHECK(lseek(from, 1, SEEK_SET) == 1 && sendfile(to, from, NULL, 3) == 3);
    CHECK(copy_file_range(from, &offset, to, NULL, 100, 0) == 8);
    CHECK(read(from, buffer, 1) == 1);
}

static void finish(struct aiocb *request, ssize_t expected)
{
    while (aio_error(request) == EINPROGRESS)
        aio_suspend((const struct aiocb *[]){request}, 1, NULL);
    CHECK(aio_return(request) == expected);
}

CASE(asynchronous)
{
    struct aiocb request = {
        .aio_fildes = create("data"), .aio_buf = buffer, .aio_nbytes = 100, .aio_offset = 50};
    CHECK(aio_write(&request) == 0);
    finish(&request, 100);
    request.aio_offset = 120;
    CHECK(aio_read(&request) == 0);
    finish(&request, 30);
    request.aio_lio_opcode = LIO_WRITE;
    CHECK(lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL) == 0);
}

CASE(maps)
{
    int fd = create("data");
    CHECK(ftruncate(fd, 4 * PAGE) == 0);
    char *map = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, PAGE);
    CHECK(map != MAP_FAILED && close(fd) == 0);
    map[PAGE] = 1;
    CHECK(msync(map + PAGE, PAGE, MS_SYNC) == 0 && munmap(map, 3 * PAGE) == 0);
}

CASE(streams)
{
    int number;
    FILE *file = fopen("data", "w+");
    CHECK(fwrite("a\0b\n", 1, 4, file) == 4 && fflush(file) == 0);
    CHECK(fprintf(file, "%d rest\n", 1234) == 10);
    rewind(file);
    CHECK(fgets(buffer, sizeof buffer, file) && getc(file) == '1');
    CHECK(ungetc('1', file) == '1' && fread(buffer, 1, 100, file) == 10 && fclose(file) == 0);
    CHECK(freopen("data", "r", stdin) && fseek(stdin, 4, SEEK_SET) == 0);
    CHECK(scanf("%d", &number) == 1 && number == 1234);
    CHECK(fclose(fmemopen(buffer, 10, "r")) == 0);
}

CASE(any_name)
{
    put(create(arguments[2]), "x");
}

/* File N gets writes of N + 1 bytes. */
CASE(many_open)
{
    static int fds[OPEN_FILES];
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0);
    for (int i = 0; i < OPEN_FILES; i++) {
        snprintf(buffer, sizeof buffer, "%d", i);
        fds[i] = create(buffer);
    }
    for (int i = 0; i < 2 * OPEN_FILES; i++)
        CHECK(write(fds[i % OPEN_FILES], buffer, i % OPEN_FILES + 1) > 0);
}

CASE(bad_pointers)
{
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *volatile bad = pages + PAGE;
    memset(pages, 'x', PAGE);
    CHECK(access(bad, F_OK) == -1 && mprotect(bad, PAGE, PROT_NONE) == 0);
    int fd = create("data");
    CHECK(open(bad, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(open(pages + PAGE - 3, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(stat("data", bad) == -1 && errno == EFAULT);
    CHECK(rename("data", bad) == -1 && errno == EFAULT);
    CHECK(write(fd, bad, 1) == -1 && errno == EFAULT);
    CHECK(fcntl(fd, F_SETLK, bad) == -1 && errno == EFAULT);
    CHECK(sendfile(fd, fd, bad, 1) == -1 && errno == EFAULT);
    CHECK(execve(arguments[0], arguments, bad) == -1 && errno == EFAULT);
    CHECK(execve(arguments[0], arguments, (char *[]){bad, NULL}) == -1 && errno == EFAULT);
}

/* Enough calls to pass through the encoder. */
CASE(keeps_errno)
{
    CHECK(errno == 0);
    for (int i = 0; i < 2000; i++) {
        errno = EDOM;
        int fd = create("data");
        put(fd, "x");
        CHECK(fd == STDERR_FILENO + 1 && close(fd) == 0 && errno == EDOM);
    }
}
