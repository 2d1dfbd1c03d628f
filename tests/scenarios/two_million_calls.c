// Makes 500,000 small writes and 1,500,000 small reads; none of them may disturb errno.
// build: cc -O2 {src} -o {exe}
// run: {exe}
// exit: 0
// expect: posix write busy.dat calls=500000 bytes=4000000 extent=4000000
// expect: posix read busy.dat calls=1500000 bytes=12000000 extent=4000000
#include "check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SLOTS = 500000 };

int main(void)
{
    int fd = open("busy.dat", O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);
    errno = EDOM;
    for (int64_t slot = 0; slot < SLOTS; slot++)
        CHECK(write(fd, &slot, 8) == 8 && errno == EDOM);
    for (int64_t i = 0; i < 3 * SLOTS; i++) {
        int64_t slot = i * 7 % SLOTS, value;
        CHECK(pread(fd, &value, 8, slot * 8) == 8 && value == slot && errno == EDOM);
    }
    CHECK(close(fd) == 0);
    return 0;
}
