#include "cli/ranks.h"

#include "analysis/activity.h"
#include "analysis/doctor/survey.h"
#include "analysis/stats.h"
#include "export/exporter.h"
#include "model/team.h"
#include "report/report.h"
#include "store/job.h"

#include <dlfcn.h>
#include <unistd.h>

static const struct team_reducer *const reducers[] = {
    &activity_reducer, &stats_by_thread_reducer, &stats_by_process_reducer, &survey_reducer, NULL,
};

static const struct team_task *const tasks[] = {
    &perfetto_maker.task, &ctf_class_maker.task, &ctf_stream_maker.task, &otf2_maker.task,
    &parquet_maker.task,  &timeline_maker.task,  &file_map_maker.task,   NULL,
};

static const struct transport *transport;

/* A script or a program inside a job inherits a rank's variables, but the other ranks may not be
 * running this command, and waiting for them would hang. */
static bool parent_is_launcher(void)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/comm", getppid());
    g_autofree char *name = NULL;
    return g_file_get_contents(path, &name, NULL, NULL) &&
           (is_launcher(g_strchomp(name)) || strcmp(name, "slurmstepd") == 0);
}

/* Returns NULL, or why there is no MPI. */
static const char *start_transport(struct job job)
{
    g_autofree char *path = installed_path(MPI_MODULE_FROM_BIN);
    if (access(path, F_OK) != 0)
        return "this iotrail was built without MPI, or its package iotrail-mpi is not installed";
    /* Open MPI's own modules look for its symbols among the global ones. */
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const struct transport *found = module ? dlsym(module, TRANSPORT_SYMBOL) : NULL;
    if (!found)
        return dlerror();
    if (!found->start(job.rank, job.size))
        return "this iotrail was built with another MPI than the launcher's";
    transport = found;
    return NULL;
}

bool ranks_join(const struct reading *reading, const char *line)
{
    struct job job = job_from_environment();
    if (job.size < 2 || !parent_is_launcher())
        return true;
    const char *why_alone = start_transport(job);
    if (!why_alone) {
        g_autofree char *directory = g_get_current_dir();
        struct team team = {transport,        job.rank, job.size, reading->traces[0],
                            &reading->filter, reducers, tasks};
        enum team_verdict verdict =
            team_form(&team, key_with(key_of_text(line), key_of_text(directory)));
        if (verdict == TEAM_COMMANDS_DIFFER)
            return true;
        if (verdict == TEAM_TRACES_DIFFER)
            why_alone = "the ranks do not all see one finished trace";
        else if (job.rank)
            team_serve();
    }
    if (why_alone && !job.rank && reading->traces[0])
        complain("only rank 0 runs the command: %s", why_alone);
    return !job.rank;
}

struct unfinished *ranks_begin_output(const char *destination, bool is_directory, char **error)
{
    struct unfinished *output = unfinished_begin(destination, is_directory, error);
    if (output && transport)
        unfinished_guard(output);
    return output;
}

void ranks_leave(void)
{
    team_dismiss();
    if (transport)
        transport->stop();
}
