#include "cli/supervise.h"

#include "cli/command.h"
#include "cli/witness.h"
#include "store/job.h"
#include "store/live_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FACTS_BYTES = 16 << 10 };

int cannot_run(const char *program, int error)
{
    complain("cannot run %s: %s; %s", program, g_strerror(error),
             error == ENOENT ? "check its name and PATH" : "name an executable file");
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

/* All but those that stop us: a shell must see the job stop. */
static sigset_t passed_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

/* Whoever waits for the command to close a pipe must not wait for us. But Hydra kills the job as
 * soon as a rank's socket closes, so we hold that until the rank's end is recorded. */
static void drop_descriptors(void)
{
    const char *launcher_socket = g_getenv("PMI_FD");
    int fd = launcher_socket ? (int)g_ascii_strtoll(launcher_socket, NULL, 10) : -1;
    bool is_held = fd > STDERR_FILENO && dup2(fd, STDERR_FILENO + 1) >= 0;
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1 + is_held);
}

/* Returns the child, or -1 and errno. It gets the signal state that we were started with. */
static pid_t start(char **command, char **environment)
{
    sigset_t signals = passed_signals();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &signals, &mask);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);

    int report[2];
    pid_t child = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return -1;
    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &mask, NULL);
        execvpe(command[0], command, environment);
        _exit(write(report[1], &errno, sizeof errno) < 0);
    }
    close(report[1]);
    int error;
    if (read(report[0], &error, sizeof error) == sizeof error) {
        waitpid(child, NULL, 0);
        errno = error;
        return -1;
    }
    drop_descriptors();
    return child;
}

static int wait_for(pid_t child, struct witness witness)
{
    sigset_t signals = passed_signals();
    for (;;) {
        siginfo_t information;
        int status;
        int number = sigwaitinfo(&signals, &information);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        if (number <= 0 || number == SIGCHLD)
            continue;
        bool has_it = witness_saw(witness, number) && getpgid(child) == getpgrp();
        bool sent_it = information.si_code <= 0 && information.si_pid == child;
        if (!has_it && !sent_it)
            kill(child, number);
    }
}

/* The host's one line of complaint, unless a traced process has had it. */
static void warn_once(struct live_file *live, const char *path, long error)
{
    static bool has_warned;
    if (!error || has_warned)
        return;
    has_warned = true;
    if (live->header ? !atomic_exchange(&live->header->warned, true)
                     : job_from_environment().rank <= 0)
        complain("cannot write %s: %s%s", path, g_strerror((int)-error), store_consequence(error));
}

static long state_start(const struct store *store, uint64_t self, struct host_time when,
                        pid_t child, char **command)
{
    char memory[FACTS_BYTES];
    struct facts facts = timed_facts(memory, sizeof memory, when);
    facts_add(&facts, "unrecorded", "launcher");
    facts_add(&facts, "tracer", IOTRAIL_VERSION);
    facts_add_number(&facts, "ppid", getppid());
    facts_add_number(&facts, "child", child);
    facts_add(&facts, "exec", command[0]);
    for (char **word = command; *word; word++)
        facts_add(&facts, "command", *word);
    return store_append_facts(store, &facts, self);
}

static long state_end(const struct store *store, uint64_t self, pid_t child, int status, int own)
{
    char memory[256];
    struct facts facts = timed_facts(memory, sizeof memory, host_time_now());
    facts_add_number(&facts, "child", child);
    if (WIFSIGNALED(status))
        facts_add_number(&facts, "child_signal", WTERMSIG(status));
    else
        facts_add_number(&facts, "child_exit", WEXITSTATUS(status));
    facts_add_number(&facts, "exit", own);
    return store_append_facts(store, &facts, self);
}

static void sweep(const struct store *store, uint64_t self)
{
    g_autofree struct recovery *recovery = g_new0(struct recovery, 1);
    for (unsigned number = 0; number < MAX_LIVE_FILES; number++) {
        struct live_file file;
        if (live_file_open(&file, store, number, false) == 0) {
            live_file_remove_if_unused(&file, self, recovery);
            live_file_close(&file);
        }
    }
}

int supervise(const struct store *store, char **command, char **environment)
{
    uint64_t self = new_process_id(getpid());
    struct live_file live;
    long error = live_file_open(&live, store, 0, true);
    warn_once(&live, live.own.path, error);

    struct host_time when = host_time_now();
    pid_t child = start(command, environment);
    int own = child < 0 ? cannot_run(command[0], errno) : 0;
    if (child > 0) {
        struct witness witness = witness_start();
        warn_once(&live, store->trace_file.path, state_start(store, self, when, child, command));
        int status = wait_for(child, witness);
        own = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        warn_once(&live, store->trace_file.path, state_end(store, self, child, status, own));
        witness_dismiss(witness);
    }
    sweep(store, self);
    return own;
}
