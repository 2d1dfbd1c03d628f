/* Shows that an object file without a build id is still the one that ran. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

struct file_stamp {
    int64_t size, modified_ns;
};

static inline int64_t nanoseconds_of(struct timespec time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline struct file_stamp file_stamp_of(const struct stat *status)
{
    return (struct file_stamp){status->st_size, nanoseconds_of(status->st_mtim)};
}
