// Built with _FORTIFY_SOURCE=2 and run-time sizes and flags, so that it calls __open_2, __openat_2,
// __read_chk, __pread_chk, __fprintf_chk, __fgets_chk and __fread_chk in place of the plain names.
// build: cc -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix open raw.dat calls=3
// expect: posix write raw.dat calls=1 bytes=256
// expect: posix read raw.dat calls=2 bytes=128
// expect: stdio write text.txt calls=10 bytes=80
// expect: stdio read text.txt calls=2 bytes=72
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int read_only = O_RDONLY;
static volatile size_t length = 64;

int main(void)
{
    char block[256] = {0};
    int fd = open("raw.dat", O_WRONLY | O_CREAT, 0644);
    CHECK(write(fd, block, sizeof block) == sizeof block && close(fd) == 0);
    fd = open("raw.dat", read_only);
    CHECK(read(fd, block, length) == 64 && close(fd) == 0);
    fd = openat(AT_FDCWD, "raw.dat", read_only);
    CHECK(pread(fd, block, length, 128) == 64 && close(fd) == 0);

    FILE *text = fopen("text.txt", "w+");
    CHECK(text != NULL);
    for (int i = 0; i < 10; i++)
        CHECK(fprintf(text, "line %02d\n", i) == 8);
    rewind(text);
    CHECK(fgets(block, (int)length, text) != NULL);
    CHECK(fread(block, 1, length, text) == 64);
    CHECK(fclose(text) == 0);
    return 0;
}
