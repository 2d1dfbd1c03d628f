// Writes and reads through C++ streams, then throws out of a call.
#include <cstdio>
#include <fstream>
#include <string>
#include <unistd.h>

static ssize_t refuse(void * /*cookie*/, const char * /*bytes*/, size_t /*size*/)
{
    throw 1;
}

// Far below the call that was left, where it could be taken for a part of that.
__attribute__((noinline)) static int call_from_deep()
{
    volatile char padding[4096] = {};
    return access("data", F_OK) + padding[0];
}

int main()
{
    std::ofstream("data") << std::string(100000, 'x') << "\nend\n";
    std::ifstream input("data");
    for (std::string line; std::getline(input, line);)
        continue;

    FILE *stream = fopencookie(nullptr, "w", {nullptr, refuse, nullptr, nullptr});
    fputs("x", stream);
    try {
        fflush(nullptr);
    } catch (int) {
        _exit(call_from_deep());
    }
    return 1;
}
