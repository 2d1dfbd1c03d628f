/* Interleaves two builds of plugin.c, whose libraries hand out the same ids. */
#include "check.h"

#include <dlfcn.h>
#include <stdint.h>

typedef int64_t begin_function(const char *name, int count);
typedef int finish_function(void);

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    void *first = dlopen(argv[1], RTLD_NOW), *second = dlopen(argv[2], RTLD_NOW);
    CHECK(first && second);
    int64_t id = ((begin_function *)dlsym(first, "begin"))("first.h5", 10);
    CHECK(((begin_function *)dlsym(second, "begin"))("second.h5", 20) == id);
    CHECK(((finish_function *)dlsym(first, "finish"))() == 0);
    CHECK(((finish_function *)dlsym(second, "finish"))() == 0);
}
