/* Loads a plugin by a relative path, and calls it from another directory. */
#include "check.h"

#include <dlfcn.h>
#include <unistd.h>

int main(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    CHECK(plugin && chdir("/") == 0);
    int (*work)(int) = dlsym(plugin, "work");
    return work(0);
}
