/* Inside a region of each name, writes a file of that name: the nth gets n writes of 100 bytes. */
#include "check.h"

#include <iotrail/region.h>

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char block[100];
    for (int i = 1; i < argc; i++) {
        iotrail_region_begin(argv[i]);
        int fd = open(argv[i], O_WRONLY | O_CREAT, 0600);
        CHECK(fd >= 0);
        for (int j = 0; j < i; j++)
            CHECK(write(fd, block, sizeof block) == sizeof block);
        CHECK(close(fd) == 0);
        iotrail_region_end(argv[i]);
    }
    return 0;
}
