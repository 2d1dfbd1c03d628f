// Writes files whose names hold spaces, quotes, a comma, a backslash, a percent sign and UTF-8.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write two%20words.dat calls=1 bytes=10
// expect: posix write two_words.dat calls=1 bytes=20
// expect: posix write it%27s%20%22quoted%22%2C%20too.dat calls=1 bytes=30
// expect: posix write back%5Cslash%20100%25s.dat calls=1 bytes=40
// expect: posix write donn%C3%A9es_%E6%97%A5%E6%9C%AC.dat calls=1 bytes=50
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    static char block[50];
    const char *names[] = {"two words.dat", "two_words.dat", "it's \"quoted\", too.dat",
                           "back\\slash 100%s.dat", "données_日本.dat"};
    for (int i = 0; i < 5; i++) {
        int length = 10 * (i + 1);
        int fd = open(names[i], O_WRONLY | O_CREAT, 0644);
        CHECK(fd >= 0);
        CHECK(write(fd, block, length) == length);
        CHECK(close(fd) == 0);
    }
    return 0;
}
