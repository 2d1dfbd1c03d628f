/* Preloaded, it stops a program for good where that would open a stream file. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

FILE *fopen(const char *filename, const char *modes)
{
    while (strstr(filename, "/stream_"))
        pause();
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return next(filename, modes);
}
