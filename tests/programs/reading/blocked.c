/* Waits for a lock on the file `locked`, which the test holds. */
#include "check.h"

#include <fcntl.h>

int main(void)
{
    int fd = open("locked", O_RDWR);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 100, .l_len = 50};
    CHECK(fcntl(fd, F_SETLKW, &lock) == 0);
    return 0;
}
