#include "analysis/doctor/survey.h"

#include "analysis/doctor/process_usage.h"

struct worker {
    struct role_cache roles;
    struct usage usage;
};

static void *create(void *context)
{
    (void)context;
    struct worker *worker = g_new0(struct worker, 1);
    usage_init(&worker->usage);
    return worker;
}

static void add_process(void *state, struct iotrail_cursor *cursor)
{
    struct worker *worker = state;
    const struct iotrail_event *event = iotrail_next(cursor);
    if (!event)
        return;
    struct process_usage *usage = process_usage_begin(&worker->usage, event->process);
    for (; event; event = iotrail_next(cursor))
        process_usage_add(usage, event, roles_of(&worker->roles, event->function));
    process_usage_end(usage);
}

static void merge(void *context, void *state)
{
    struct survey *survey = context;
    struct worker *worker = state;
    usage_merge(&survey->usage, &worker->usage);
    g_free(worker->roles.roles);
    g_free(worker);
}

static bool has_all_ranks(const struct iotrail_overview *overview)
{
    g_autofree bool *is_there = g_new0(bool, overview->job_size + 1);
    int count = 0;
    for (size_t i = 0; i < overview->process_count; i++) {
        const struct iotrail_process *process = overview->processes[i];
        if (process->recorded && process->rank >= 0 && process->rank < overview->job_size &&
            !is_there[process->rank]) {
            is_there[process->rank] = true;
            count++;
        }
    }
    return count == overview->job_size;
}

struct survey *survey_new(struct iotrail_trace *trace, const struct iotrail_filter *filter)
{
    static const struct iotrail_reducer reducer = {create, add_process, merge, .by_process = true};
    struct survey *survey = g_new0(struct survey, 1);
    survey->overview = iotrail_overview(trace);
    survey->has_all_calls = !filter->layers && !filter->ops && !filter->functions &&
                            !filter->since_ns && !filter->until_ns;
    survey->has_all_ranks = !filter->ranks && has_all_ranks(survey->overview);
    usage_init(&survey->usage);
    iotrail_reduce(trace, filter, &reducer, survey);
    usage_finish(&survey->usage);
    return survey;
}

void survey_free(struct survey *survey)
{
    usage_clear(&survey->usage);
    g_free(survey);
}
