/* parts FILES WRITES SIZE: writes part.0 and so on with a gap of one SIZE after each write, reads
 * part.0 backwards, maps it, and fails to open one file. */
#include "check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static char buffer[1 << 20];

static void write_part(long number, long writes, long size)
{
    char name[32];
    snprintf(name, sizeof name, "part.%ld", number);
    int fd = open(name, O_CREAT | O_WRONLY | O_TRUNC, 0644);
    for (long i = 0; i < writes; i++)
        CHECK(pwrite(fd, buffer, size, 2 * i * size) == size);
    CHECK(close(fd) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    long files = strtol(argv[1], NULL, 10);
    long writes = strtol(argv[2], NULL, 10);
    long size = strtol(argv[3], NULL, 10);
    for (long i = 0; i < files; i++)
        write_part(i, writes, size);

    int fd = open("part.0", O_RDONLY);
    for (long i = 3; i-- > 0;)
        CHECK(pread(fd, buffer, 10, 10 * i) == 10);
    CHECK(mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
    CHECK(close(fd) == 0);
    CHECK(open("absent", O_RDONLY) < 0);
    return 0;
}
