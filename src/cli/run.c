#include "base/list.h"
#include "cli/command.h"
#include "cli/run_strace.h"
#include "cli/supervise.h"
#include "store/claim.h"
#include "store/job.h"
#include "store/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    char *output, *layers, *ranks, *resolution, *live_directory;
    char **include, **exclude;
    gboolean strace;
} given;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output,
     "The directory to create; by default one with a fresh name", "TRACE"},
    {"layers", 0, 0, G_OPTION_ARG_FILENAME, &given.layers,
     "Of posix, stdio, mpiio, mpi, hdf5, netcdf, pnetcdf and user; or all", "LIST"},
    {"include", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.include,
     "Record only these files; may be repeated", "GLOB"},
    {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.exclude,
     "Do not record these files; may be repeated", "GLOB"},
    {"ranks", 0, 0, G_OPTION_ARG_FILENAME, &given.ranks, "Record only these ranks", "0-3,8"},
    {"resolution", 0, 0, G_OPTION_ARG_FILENAME, &given.resolution,
     "Of the clock, from 1ns to 1s; by default 1us", "TIME"},
    {"live-dir", 0, 0, G_OPTION_ARG_FILENAME, &given.live_directory,
     "Keep the live buffers here, if TRACE's file system cannot map files", "DIRECTORY"},
    {"strace", 0, 0, G_OPTION_ARG_NONE, &given.strace,
     "Record system calls through strace, as for a static binary", NULL},
    G_OPTION_ENTRY_NULL,
};

/* An option overrides its variable. Returns the value in force, or NULL. */
static const char *settle(char ***environment, const char *variable, const char *option)
{
    if (option)
        *environment = g_environ_setenv(*environment, variable, option, true);
    const char *value = g_environ_getenv(*environment, variable);
    return value && *value ? value : NULL;
}

static void settle_patterns(char ***environment, const char *variable, char **patterns)
{
    for (char **pattern = patterns; pattern && *pattern; pattern++) {
        if (strchr(*pattern, '/') && **pattern != '/' && **pattern != '*') {
            g_autofree char *relative = *pattern;
            *pattern = g_canonicalize_filename(relative, NULL);
        }
        /* The separator cannot stand for itself in the variable, but `?` matches it. */
        g_strdelimit(*pattern, (char[]){PATTERN_SEPARATOR, '\0'}, '?');
    }
    g_autofree char *list =
        patterns ? g_strjoinv((char[]){PATTERN_SEPARATOR, '\0'}, patterns) : NULL;
    settle(environment, variable, list);
}

static bool settle_selection(char ***environment)
{
    unsigned layers;
    uint64_t resolution;
    const char *value = settle(environment, VARIABLE_LAYERS, given.layers);
    if (value && !parse_layers(value, &layers)) {
        complain(
            "'%s' is not a list of layers; choose from posix, stdio, mpiio, mpi, hdf5, netcdf, "
            "pnetcdf and user, or say all",
            value);
        return false;
    }
    value = settle(environment, VARIABLE_RANKS, given.ranks);
    if (value && !ranks_are_valid(value)) {
        complain("'%s' is not a list of ranks; write it as 0-3,8", value);
        return false;
    }
    value = settle(environment, VARIABLE_RESOLUTION, given.resolution);
    if (value && !parse_resolution(value, &resolution)) {
        complain("'%s' is not a resolution; give one from 1ns to 1s, such as 100ns", value);
        return false;
    }
    settle_patterns(environment, VARIABLE_INCLUDE, given.include);
    settle_patterns(environment, VARIABLE_EXCLUDE, given.exclude);
    return true;
}

static bool settle_preload(char ***environment)
{
    g_autofree char *tracer = installed_path(TRACER_FROM_BIN);
    if (access(tracer, R_OK) != 0) {
        complain("cannot find the tracer at %s; install iotrail again", tracer);
        return false;
    }
    if (strpbrk(tracer, " :")) {
        complain("the loader cannot preload %s; move iotrail to a path with no space or colon",
                 tracer);
        return false;
    }
    const char *others = settle(environment, "LD_PRELOAD", NULL);
    g_autofree char *preload = g_strjoin(" ", tracer, others, NULL);
    settle(environment, "LD_PRELOAD", others && strstr(others, tracer) ? NULL : preload);
    return true;
}

static char *choose_directory(char ***environment, char **command, int64_t run)
{
    char fresh[128];
    struct text name = text_in(fresh, sizeof fresh);
    add_fresh_name(&name, command[0], run);
    const char *output = settle(environment, VARIABLE_OUTPUT, given.output);
    return g_strdup(output ? output : fresh);
}

static char *absolute(const char *path)
{
    g_autofree char *directory = g_get_current_dir();
    return *path == '/' ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

static bool settle_store(char ***environment, char **command, struct store *store)
{
    const char *live_given = settle(environment, VARIABLE_LIVE_DIR, given.live_directory);
    g_autofree char *live_directory = live_given ? absolute(live_given) : NULL;
    if (live_directory &&
        (g_mkdir_with_parents(live_directory, 0777) != 0 || access(live_directory, W_OK) != 0)) {
        complain("cannot write to %s: %s; name another --live-dir", live_directory,
                 g_strerror(errno));
        return false;
    }
    settle(environment, VARIABLE_LIVE_DIR, live_directory);

    struct job job = job_from_environment();
    int64_t run = job_run_number(job);
    g_autofree char *name = choose_directory(environment, command, run);
    g_autofree char *directory = absolute(name);
    long error = store_locate(store, directory, live_directory ? live_directory : directory, run)
                     ? claim_directory(directory, run, job.rank)
                     : -ENAMETOOLONG;
    if (error == -EEXIST)
        complain("%s holds an earlier trace; remove it, or name another directory with -o", name);
    else if (error)
        complain("cannot write to %s: %s; name another directory with -o", name,
                 g_strerror((int)-error));
    else if (!settle(environment, VARIABLE_OUTPUT, NULL) && job.rank <= 0)
        complain("tracing to %s", name);

    g_autofree char *value = g_strdup_printf("%" PRId64 ":%s", run, directory);
    settle(environment, VARIABLE_RUN, value);
    return !error;
}

/* So that a mistyped command leaves no empty trace in the way of the next try. */
static int why_not_runnable(const char *program)
{
    g_autofree char *found = g_find_program_in_path(program);
    if (found)
        return 0;
    return strchr(program, '/') && access(program, F_OK) == 0 ? EACCES : ENOENT;
}

static int run_main(const struct command *command, int argc, char **argv)
{
    if (!parse_options(command, (const GOptionEntry *[]){options, NULL}, true, &argc, &argv))
        return STATUS_RUN_FAILED;
    if (argc < 2) {
        complain("no program to run; use `iotrail run -o TRACE -- PROGRAM [ARGUMENT...]`");
        return STATUS_RUN_FAILED;
    }
    argv[argc] = NULL;
    g_auto(GStrv) environment = g_get_environ();
    const char *strace = settle(&environment, VARIABLE_STRACE, given.strace ? "1" : NULL);
    bool uses_strace = strace && strcmp(strace, "0") != 0;
    if (!settle_selection(&environment) ||
        !(uses_strace ? strace_can_run(environment) : settle_preload(&environment)))
        return STATUS_RUN_FAILED;
    int error = why_not_runnable(argv[1]);
    if (error)
        return cannot_run(argv[1], error);

    struct store store;
    if (!settle_store(&environment, argv + 1, &store))
        return STATUS_RUN_FAILED;
    return (uses_strace ? run_under_strace : supervise)(&store, argv + 1, environment);
}

const struct command run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .purpose = "Record a program and its children",
    .details = "On a cluster, put this inside the launcher:\n"
               "  mpirun -np 4 iotrail run -o TRACE -- ./app\n\n"
               "Each option has a variable, such as IOTRAIL_OUTPUT or IOTRAIL_LIVE_DIR.\n"
               "The exit status is the program's, 128+N after signal N, 125 if iotrail failed,\n"
               "126 if the program cannot be run, and 127 if it was not found.\n",
    .main = run_main,
};
