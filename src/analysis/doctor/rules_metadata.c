/* Rules on calls that move no data. */
#include "analysis/doctor/rules.h"

static uint64_t sum_of_calls(const struct file_group *files, enum measured pair)
{
    return measure_of(files, pair + READING)->calls + measure_of(files, pair + WRITING)->calls;
}

void reopening(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { OPENS_PER_USE = 50 };
    const struct measure *opens = measure_of(files, OPENS);
    const struct measure *metadata = measure_of(files, METADATA_CALLS);
    if (opens->calls < MANY_CALLS / 5 || opens->calls < OPENS_PER_USE * files->uses)
        return;
    /* Closing is part of the price. */
    struct measure cost = *metadata;
    cost.origin = opens->origin;
    struct finding *finding = add_file_finding(
        diagnosis, "reopening", files, &cost,
        say(diagnosis, "%s %s opened %s", say_files(diagnosis, files),
            files->files > 1 ? "were" : "was", say_many(diagnosis, opens->calls, "time")));
    add_evidence(finding, "A process opened the same file %s times on average.",
                 say_count(diagnosis, opens->calls / files->uses));
    add_advice(finding, "Open it once, before the loop, and keep it open. If others must see the "
                        "data early, flush it.");
}

void frequent_syncs(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { SYNCS_PER_USE = 20 };
    const struct measure *syncs = measure_of(files, SYNCS);
    uint64_t written = measure_of(files, TRANSFERS + WRITING)->bytes +
                       measure_of(files, STDIO_TRANSFERS + WRITING)->bytes;
    /* With nothing written, the data goes through a mapping or a layer that is not recorded. */
    if (syncs->calls < MANY_CALLS / 10 || syncs->calls < SYNCS_PER_USE * files->uses || !written ||
        written / syncs->calls >= SMALL_REQUEST || !diagnosis->survey->has_all_calls)
        return;
    struct finding *finding =
        add_file_finding(diagnosis, "frequent-syncs", files, syncs,
                         say(diagnosis, "%s of %s, one for every %s written",
                             say_many(diagnosis, syncs->calls, "sync"), say_files(diagnosis, files),
                             say_bytes(diagnosis, written / syncs->calls)));
    add_advice(finding, "Each one waits for the storage. Sync only where a restart would begin, "
                        "such as at the end of a checkpoint.");
}

void lock_contention(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { FEWEST_LOCKS = 10, UNCONTENDED_NS = 100000 };
    const struct measure *locks = measure_of(files, LOCKS);
    const struct measure *refused = measure_of(files, REFUSED_LOCKS);
    bool are_slow = locks->calls >= FEWEST_LOCKS && locks->processes > 1 &&
                    locks->ns / (int64_t)locks->calls >= UNCONTENDED_NS &&
                    severity_of_cost(diagnosis, locks->slowest.ns) > SEVERITY_INFO;
    bool are_refused = refused->calls >= MANY_CALLS / 10 && refused->calls * 10 > locks->calls;
    if (!files->label || (!are_slow && !are_refused))
        return;
    struct finding *finding =
        add_file_finding(diagnosis, "lock-contention", files, locks,
                         say(diagnosis, "processes keep each other waiting for locks on %s",
                             say_files(diagnosis, files)));
    add_evidence(finding, "%s asked for %s; %s were refused.",
                 say_many(diagnosis, locks->processes, "process"),
                 say_many(diagnosis, locks->calls, "lock"), say_count(diagnosis, refused->calls));
    if (is_in_layers(locks->origin.outer.function, LIBRARY_LAYERS))
        add_advice(finding, "MPI-IO locks for data sieving, for atomic mode, for the shared file "
                            "pointer, and on NFS. Use collective calls with explicit offsets and "
                            "leave atomic mode off; with ROMIO, try romio_ds_write=disable.");
    else
        add_advice(finding, "Lock only the bytes that are used, and only while they are; or give "
                            "each process a range or a file of its own.");
}

void metadata_time(struct diagnosis *diagnosis, const struct file_group *files)
{
    const int64_t floor_ns = 1000000000;
    const struct measure *metadata = measure_of(files, METADATA_CALLS);
    int64_t data_ns = 0;
    for (enum direction way = READING; way <= WRITING; way++)
        data_ns +=
            measure_of(files, TRANSFERS + way)->ns + measure_of(files, STDIO_TRANSFERS + way)->ns;
    if (metadata->calls < MANY_CALLS / 10 || metadata->slowest.ns < floor_ns ||
        metadata->ns <= data_ns || !diagnosis->survey->has_all_calls ||
        severity_of_cost(diagnosis, metadata->slowest.ns) == SEVERITY_INFO)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "metadata-time", files, metadata,
        say(diagnosis, "opening, closing and examining %s took longer than the reads and writes",
            say_files(diagnosis, files)));
    add_evidence(
        finding, "Over all processes, %s took %s, and %s took %s.",
        say_many(diagnosis, metadata->calls, "such call"), say_time(diagnosis, metadata->ns),
        say_many(diagnosis, sum_of_calls(files, TRANSFERS) + sum_of_calls(files, STDIO_TRANSFERS),
                 "transfer"),
        say_time(diagnosis, data_ns));
    /* For a tool such as tar or find, it is the work itself. */
    if (is_plain_tool(diagnosis, files))
        finding->severity = SEVERITY_INFO;
    add_advice(finding, "Use fewer, larger files, and keep them open. Let one rank examine files "
                        "and tell the others, and keep temporary files on the node's own storage.");
}

static int most_missed_first(const void *a, const void *b)
{
    const struct missing_names *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->calls != right->calls)
        return left->calls < right->calls ? 1 : -1;
    return strcmp(left->example, right->example);
}

void failed_lookups(struct diagnosis *diagnosis)
{
    enum { SHOWN = 3 };
    const struct usage *usage = &diagnosis->survey->usage;
    const struct measure *failed = measure_of(&usage->lookups, FAILED_LOOKUPS);
    uint64_t all = failed->calls;
    for (size_t i = 0; i < usage->groups.count; i++)
        all += measure_of(usage->groups.entries[i].value, METADATA_CALLS)->calls;
    if (failed->calls < MANY_CALLS || failed->calls * 2 <= all)
        return;
    struct finding *finding =
        add_file_finding(diagnosis, "failed-lookups", &usage->lookups, failed,
                         say(diagnosis, "%s asked for files that do not exist",
                             say_many(diagnosis, failed->calls, "call")));
    if (diagnosis->survey->overview->job_size < 2 && failed->ns / (int64_t)failed->calls < 100000)
        finding->severity = SEVERITY_INFO;
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (size_t i = 0; i < usage->missing.count; i++)
        g_ptr_array_add(places, usage->missing.entries[i].value);
    g_ptr_array_sort(places, most_missed_first);
    for (guint i = 0; i < MIN(places->len, SHOWN); i++) {
        const struct missing_names *names = places->pdata[i];
        add_evidence(finding, "%s asked for %s%s.", say_count(diagnosis, names->calls),
                     names->example, names->vary ? " or a name beside it" : "");
    }
    if (places->len && !((const struct missing_names *)places->pdata[0])->vary)
        add_advice(finding, "Remember that the file is missing; if it is being waited for, let one "
                            "rank look, and less often.");
    else
        add_advice(finding, "On a shared file system each one goes to the server. Shorten the "
                            "search paths (PATH, PYTHONPATH, LD_LIBRARY_PATH), or run from a "
                            "container image or the node's own storage.");
}
