/* Conditions under which the trace cannot be written. Each case makes CALLS writes to /dev/null. */
#include "cases.h"

#include <sys/resource.h>
#include <sys/stat.h>

enum { CALLS = 200000 };

static void write_around(void (*change)(void))
{
    int fd = open("/dev/null", O_WRONLY);
    for (int i = 0; i < CALLS; i++) {
        if (i == 1000 && change)
            change();
        errno = EDOM;
        CHECK(pwrite(fd, "x", 1, noise() << 24 | noise()) == 1 && errno == EDOM);
    }
    sigset_t pending;
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
}

CASE(plain)
{
    write_around(NULL);
}

static void use_up_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
    while (dup(0) >= 0)
        continue;
}

CASE(descriptor_limit)
{
    write_around(use_up_descriptors);
}

static void limit_file_size(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 18, 1 << 18}) == 0);
}

CASE(file_size_limit)
{
    write_around(limit_file_size);
}

static void enter_jail(void)
{
    CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0 && chdir("/") == 0);
    /* Its child needs a buffer, too. */
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    await(child);
}

CASE(changes_root)
{
    write_around(enter_jail);
}

/* Prints the most memory that it had, in KiB. */
CASE(memory)
{
    FILE *file = fopen("/dev/null", "w");
    for (long calls = strtol(arguments[2], NULL, 10); calls > 0; calls--)
        fwrite("01234567", 1, noise() % 8, file);
    file = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
}
