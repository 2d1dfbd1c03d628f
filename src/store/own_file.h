/* A file of the trace. It is opened for each use, so the program never meets its descriptor. */
#pragma once

#include <limits.h>
#include <sys/types.h>

struct own_file {
    char path[PATH_MAX];
    struct {
        int fd; /* 0 if there is none */
        dev_t device;
        ino_t inode;
    } kept;
};

/* Runs `task` on the open file. It has little stack. Both return 0 or a negated errno. */
long own_file_use(const struct own_file *file, int flags, long (*task)(long fd, void *),
                  void *argument);

/* The process is about to give up its way to the file, so a descriptor must be kept after all. */
void own_file_keep(struct own_file *file, int flags);
