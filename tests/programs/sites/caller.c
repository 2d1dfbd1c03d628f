/* Each call names the file after the comment that marks its line. */
#include <fcntl.h>
#include <unistd.h>

static inline __attribute__((always_inline)) int helper(void)
{
    return access("inlined", F_OK) == 0; /* inlined */
}

int work(int flags)
{
    int found = access("plain", F_OK) == 0; /* plain */
    found += helper();
    found += open("fortified", flags) >= 0; /* fortified */
    return found;
}

int main(int argc, char **argv)
{
    (void)argv;
    return work(argc - 1);
}
