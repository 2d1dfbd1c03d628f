#include "cli/run_strace.h"

#include "cli/command.h"
#include "cli/supervise.h"
#include "format/directory.h"
#include "format/unfinished.h"
#include "import/facts.h"
#include "import/importer.h"
#include "store/job.h"
#include "store/options.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOG_IS_WRITTEN SIGUSR1

extern const struct importer strace_importer;

bool strace_can_run(char **environment)
{
    static const char *const selections[] = {VARIABLE_LAYERS, VARIABLE_INCLUDE, VARIABLE_EXCLUDE,
                                             VARIABLE_RANKS};
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        const char *value = g_environ_getenv(environment, selections[i]);
        if (value && *value) {
            complain("--strace records everything; leave out --layers, --include, --exclude and "
                     "--ranks, and filter when you read the trace");
            return false;
        }
    }
    g_autofree char *found = g_find_program_in_path("strace");
    if (!found)
        complain("--strace needs strace, which is not in PATH; install it");
    return found;
}

/* With -D the command stays our child, so signals and its status pass as they do without strace.
 * With -s0 no buffer's contents reach the log, but neither would a pair of descriptors. */
static int record(const char *scratch, const char *log, char **command, char **environment)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *options[] = {"strace", "-D", "-f",  "-q", "-ttt",
                             "-T",     "-y", "-s0", "-e", "abbrev=!?pipe,pipe2,socketpair",
                             "-o",     log,  "--",  NULL};
    for (const char **option = options; *option; option++)
        g_strv_builder_add(builder, *option);
    for (char **word = command; *word; word++)
        g_strv_builder_add(builder, *word);
    g_auto(GStrv) traced = g_strv_builder_end(builder);

    /* What supervise states is of strace, and is thrown away. */
    struct store unused;
    store_locate(&unused, scratch, scratch, 1);
    /* strace leaves its parent, and comes back to us as an orphan of our process group. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int status = supervise(&unused, traced, environment);
    while (waitpid(0, NULL, 0) > 0 || errno == EINTR)
        continue;
    return status;
}

/* Other ranks on this host append to the same file. Returns 0 or an errno. */
static int append_chunks(const struct store *store, const char *imported)
{
    g_autoptr(GPtrArray) files = import_files_in(imported);
    long error = 0;
    for (guint i = 0; i < files->len; i++) {
        const char *path = files->pdata[i];
        if (!g_str_has_suffix(path, TRACE_FILE_SUFFIX))
            continue;
        g_autoptr(GBytes) content = import_load(path);
        if (!content)
            return errno;
        struct input rest = input_of(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
        for (struct chunk_header header; !error && input_left(&rest) >= sizeof header;) {
            memcpy(&header, rest.at, sizeof header);
            error = store_append(store, get_bytes(&rest, sizeof header + header.length));
        }
    }
    return (int)-error;
}

static bool import_log(const struct store *store, const char *scratch, const char *log,
                       char **command)
{
    g_autoptr(GPtrArray) facts = fact_list_new();
    for (char **word = command; *word; word++) {
        fact_list_add(facts, "command", *word);
        fact_list_add(facts, "arg", *word);
    }
    if (job_from_environment().size > 0)
        fact_list_add_number(facts, "size", job_from_environment().size);
    g_ptr_array_add(facts, NULL);

    g_autofree char *imported = g_build_filename(scratch, "imported", NULL);
    g_autofree char *directory = getcwd(NULL, 0);
    struct import import = {imported, directory, .facts = (const char *const *)facts->pdata};
    bool is_done = import_paths(&import, &strace_importer, (const char *[]){log, NULL});
    for (guint i = 0; i < import.notes->len; i++)
        complain("%s", (const char *)import.notes->pdata[i]);
    int error = is_done ? append_chunks(store, imported) : 0;
    if (error)
        complain("cannot write %s: %s; import %s once there is room", store->trace_file.path,
                 g_strerror(error), log);
    if (!is_done)
        complain("%s", import.error);
    import_clear(&import);
    return is_done && !error;
}

/* If `run` alone was killed, the command goes on. Its pid begins the log. */
static void await_command(const char *log)
{
    char line[32] = "";
    FILE *file = fopen(log, "re");
    if (file && fgets(line, sizeof line, file)) {
        int command = (int)syscall(SYS_pidfd_open, strtol(line, NULL, 10), 0);
        if (command >= 0)
            poll(&(struct pollfd){.fd = command, .events = POLLIN}, 1, -1);
    }
    if (file)
        fclose(file);
}

/* Launchers kill every rank's process group a moment after SIGTERM, or once one rank has failed.
 * So the log is imported in another group, when `run` gives the word or dies. */
static _Noreturn void import_later(pid_t run, const struct store *store, struct unfinished *scratch,
                                   const char *log, char **command)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_PDEATHSIG, LOG_IS_WRITTEN);
    siginfo_t word = {0};
    while (getppid() == run && (word.si_signo != LOG_IS_WRITTEN || word.si_pid != run))
        sigwaitinfo(&signals, &word);
    if (getppid() != run)
        await_command(log);

    bool is_imported = import_log(store, scratch->path, log, command);
    unfinished_discard(scratch);
    if (is_imported)
        remove(log);
    _exit(!is_imported);
}

int run_under_strace(const struct store *store, char **command, char **environment)
{
    g_autofree char *trace = g_path_get_dirname(store->trace_file.path);
    g_autofree char *stem = g_build_filename(trace, "scratch", NULL);
    g_autofree char *refusal = NULL;
    struct unfinished *scratch = unfinished_begin(stem, true, &refusal);
    if (!scratch) {
        complain("%s", refusal);
        return STATUS_RUN_FAILED;
    }
    /* If the importer is killed too, the log stays, under a name that gives `import` its rank. */
    int rank = job_from_environment().rank;
    g_autofree char *prefix = rank < 0 ? g_strdup("") : g_strdup_printf("r%d-", rank);
    g_autofree char *log =
        g_strdup_printf("%s/%s%s.%d.strace", trace, prefix, g_get_host_name(), getpid());

    pid_t run = getpid();
    pid_t importer = fork();
    if (importer == 0)
        import_later(run, store, scratch, log, command);
    int status = STATUS_RUN_FAILED;
    int outcome = 0;
    if (importer < 0) {
        complain("cannot start a process: %s; raise `ulimit -u`", g_strerror(errno));
    } else {
        setpgid(importer, importer);
        status = record(scratch->path, log, command, environment);
        kill(importer, LOG_IS_WRITTEN);
        waitpid(importer, &outcome, 0);
    }
    if (WIFSIGNALED(outcome))
        complain("the import was killed; run `iotrail import` on %s", log);
    unfinished_discard(scratch);
    return outcome ? STATUS_RUN_FAILED : status;
}
