#include "cli/run_strace.h"

#include "cli/command.h"
#include "cli/supervise.h"
#include "format/directory.h"
#include "import/facts.h"
#include "import/importer.h"
#include "store/job.h"
#include "store/options.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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
    /* strace leaves its parent, and comes back to us as an orphan that we can wait for. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int status = supervise(&unused, traced, environment);
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    return status;
}

/* Other ranks on this host append to the same file. Returns 0 or an errno. */
static int append_chunks(const struct store *store, const char *imported)
{
    g_autoptr(GDir) directory = g_dir_open(imported, 0, NULL);
    long error = 0;
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(imported, name, NULL);
        if (!g_str_has_suffix(name, TRACE_FILE_SUFFIX))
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

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int run_under_strace(const struct store *store, char **command, char **environment)
{
    g_autofree char *trace = g_path_get_dirname(store->trace_file.path);
    g_autofree char *scratch = g_build_filename(trace, "scratch-XXXXXX", NULL);
    if (!g_mkdtemp(scratch)) {
        complain("cannot write to %s: %s; name another directory with -o", trace,
                 g_strerror(errno));
        return STATUS_RUN_FAILED;
    }
    /* If we are killed, the log stays, under a name from which `import` takes its rank. */
    int rank = job_from_environment().rank;
    g_autofree char *prefix = rank < 0 ? g_strdup("") : g_strdup_printf("r%d-", rank);
    g_autofree char *log =
        g_strdup_printf("%s/%s%s.%d.strace", trace, prefix, g_get_host_name(), getpid());

    int status = record(scratch, log, command, environment);
    bool is_imported = import_log(store, scratch, log, command);
    nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (is_imported)
        remove(log);
    return is_imported ? status : STATUS_RUN_FAILED;
}
