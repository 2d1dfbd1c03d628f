/* Runs a command, and writes "CPU_NS PEAK_BYTES" of its whole process tree to a file.
 *
 *   meter FILE COMMAND...
 *
 * Python cannot do this itself: a child inherits its parent's peak memory, and the interpreter's
 * would hide a small program's.
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long long nanoseconds(struct timeval t)
{
    return t.tv_sec * 1000000000LL + t.tv_usec * 1000LL;
}

static int fail(const char *what)
{
    perror(what);
    return 125;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: meter FILE COMMAND...\n");
        return 2;
    }
    /* Adopt orphans, so that work left to a background process is counted too. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return fail("prctl");
    pid_t child = fork();
    if (child < 0)
        return fail("fork");
    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(fail(argv[2]));
    }

    int status;
    if (waitpid(child, &status, 0) < 0)
        return fail("waitpid");
    while (wait(NULL) > 0)
        continue;

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    FILE *out = fopen(argv[1], "w");
    if (!out)
        return fail(argv[1]);
    fprintf(out, "%lld %lld\n", nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
            usage.ru_maxrss * 1024LL);
    if (fclose(out) != 0)
        return fail(argv[1]);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
