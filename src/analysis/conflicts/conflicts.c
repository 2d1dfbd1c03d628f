#include "analysis/conflicts/conflicts.h"

#include "analysis/conflicts/judge.h"
#include "reader/spill.h"

enum { DEFAULT_MEMORY = 500 << 20 };

const char *model_name(enum model model)
{
    static const char *const names[] = {"posix", "commit", "session", "mpiio"};
    return names[model];
}

const char *order_source_name(enum order_source source)
{
    static const char *const names[] = {NULL, "happens-before", "timestamps"};
    return names[source];
}

static void G_GNUC_PRINTF(2, 3) add_note(struct conflicts *conflicts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(conflicts->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static enum order_source choose_order(const struct survey *survey, struct conflicts *conflicts)
{
    const char *obstacle = why_order_is_unknown(&survey->actors, survey->saw_communication);
    enum order_source order = survey->options->order;
    if (order == ORDER_BEST)
        order = obstacle ? ORDER_TIMESTAMPS : ORDER_HAPPENS_BEFORE;
    if (order == ORDER_TIMESTAMPS)
        add_note(conflicts, "order is taken from timestamps%s%s%s", obstacle ? ", because " : "",
                 obstacle ? obstacle : "",
                 survey->contested.count ? "; calls that only happened to run in turn pass" : "");
    else if (obstacle)
        add_note(conflicts, "calls that are ordered may be reported, because %s", obstacle);
    return order;
}

static void note_gaps(const struct survey *survey, const struct findings *findings,
                      struct conflicts *conflicts)
{
    uint64_t unknown = 0;
    for (enum model model = 0; model < MODEL_COUNT; model++)
        if (survey->options->models & 1U << model)
            unknown = MAX(unknown, survey->unknown[level_of(model)]);
    if (survey_is_blind(survey))
        add_note(conflicts, "which bytes the libraries read and wrote is unknown, because the "
                            "trace has no POSIX transfers; record the posix layer");
    if (unknown)
        add_note(conflicts,
                 "%" G_GUINT64_FORMAT " accesses to shared files, such as %s, were not checked, "
                 "because their offsets or sizes are unknown",
                 unknown, survey->unknown_path);
    if (findings->sieved)
        add_note(conflicts,
                 "%" G_GUINT64_FORMAT " pairs are undecided under mpiio: MPI moved more bytes than "
                 "the ranks asked for (data sieving), so whether theirs overlap is unknown",
                 findings->sieved);
    if (findings->unmatched)
        add_note(conflicts,
                 "%" G_GUINT64_FORMAT " receives or collectives have no partner in the trace, so "
                 "calls that they ordered may be reported",
                 findings->unmatched);
}

struct conflicts conflicts_find(struct iotrail_trace *trace, const struct iotrail_filter *filter,
                                const struct conflict_options *options)
{
    static const struct iotrail_filter everything;
    struct conflict_options chosen = options ? *options : (struct conflict_options){0};
    chosen.models = chosen.models ? chosen.models : ALL_MODELS;
    chosen.memory = chosen.memory ? chosen.memory : DEFAULT_MEMORY;
    struct sorting sorting = {.memory = chosen.memory / SHARES_FOR_SORTING};
    struct survey survey = {.trace = trace,
                            .filter = filter ? filter : &everything,
                            .options = &chosen,
                            .sorting = &sorting};
    survey_take(&survey);

    struct conflicts conflicts = {.notes = g_ptr_array_new_with_free_func(g_free)};
    enum order_source order = choose_order(&survey, &conflicts);
    struct findings findings = findings_new();
    g_autoptr(GArray) places = NULL;
    if (survey_is_too_long(&survey, survey.runs)) {
        conflicts.error = g_strdup("there are too many overlapping or irregular accesses to check "
                                   "quickly; run `iotrail conflicts`");
    } else if (survey.contested.count) {
        struct step_log *log = step_log_new(survey.actors.overview->process_count);
        places = file_steps_log(&survey, log, order == ORDER_HAPPENS_BEFORE);
        judge_steps(&survey, log, order == ORDER_TIMESTAMPS, &findings);
    }
    if (sorting.error && !conflicts.error)
        conflicts.error = no_room_line(sorting.error);
    if (!conflicts.error) {
        findings_tabulate(&findings, &survey, places, order, &conflicts);
        note_gaps(&survey, &findings, &conflicts);
    }
    findings_clear(&findings);
    survey_clear(&survey);
    return conflicts;
}

void conflicts_clear(struct conflicts *conflicts)
{
    g_clear_pointer(&conflicts->rows, table_free);
    g_clear_pointer(&conflicts->verdicts, table_free);
    g_clear_pointer(&conflicts->notes, g_ptr_array_unref);
    g_clear_pointer(&conflicts->error, g_free);
}
