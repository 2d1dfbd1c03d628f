/* Rules that set one rank against the rest. */
#include "analysis/doctor/rules.h"

enum { TIMES_THE_OTHERS = 3 };

void straggler(struct diagnosis *diagnosis, const struct file_group *files, enum direction way)
{
    const int64_t floor_ns = 1000000000;
    const struct measure *all = measure_of(files, TRANSFERS + way);
    const struct extreme *slowest = &all->slowest;
    if (all->processes < 2 || slowest->process->rank < 0 || !files->label)
        return;
    /* Only those with work of the same size can be compared. */
    uint64_t others = all->processes - 1, their_bytes = (all->bytes - slowest->bytes) / others;
    int64_t their_ns = (all->ns - slowest->ns) / (int64_t)others, lost_ns = slowest->ns - their_ns;
    if (slowest->bytes > their_bytes + their_bytes / 2 || lost_ns < floor_ns ||
        slowest->ns < TIMES_THE_OTHERS * their_ns ||
        severity_of_cost(diagnosis, lost_ns) == SEVERITY_INFO)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "straggler", files, all,
        say(diagnosis, "to %s its share of %s, %s took %s, and the others %s on average",
            verb_of(way), say_files(diagnosis, files), say_process(diagnosis, slowest->process),
            say_time(diagnosis, slowest->ns), say_time(diagnosis, their_ns)));
    scale_cost(diagnosis, finding, (double)lost_ns / (double)slowest->ns);
    add_evidence(finding, "It moved %s, on host %s; the others moved %s each.",
                 say_bytes(diagnosis, slowest->bytes), slowest->process->host,
                 say_bytes(diagnosis, their_bytes));
    add_advice(finding, "The work is even, so look at that host, or at the storage target that "
                        "holds its part. `iotrail stats --by host` tells which.");
}

/* What the program asked for: beneath MPI-IO, a few ranks write for all by design. */
static void imbalance_of(struct diagnosis *diagnosis, enum direction way)
{
    enum { FLOOR = 16 << 20 };
    const struct file_group *files = &diagnosis->survey->usage.own_files;
    const struct measure *all = measure_of(files, LIBRARY_TRANSFERS + way);
    const struct measure *stdio = measure_of(files, STDIO_TRANSFERS + way);
    if (!all->bytes)
        all = measure_of(files, TRANSFERS + way);
    if (stdio->bytes > all->bytes)
        all = stdio;
    const struct extreme *largest = &all->largest;
    uint64_t others = (uint64_t)diagnosis->survey->overview->job_size - 1;
    uint64_t their_bytes = (all->bytes - largest->bytes) / others;
    if (largest->bytes < their_bytes + FLOOR || largest->bytes < TIMES_THE_OTHERS * their_bytes ||
        largest->process->rank < 0)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "imbalance", files, all,
        say(diagnosis, "of %s, %s %ss %s of the data", say_many(diagnosis, others + 1, "rank"),
            say_process(diagnosis, largest->process), verb_of(way),
            say_share(diagnosis, (double)largest->bytes, (double)all->bytes)));
    scale_cost(diagnosis, finding,
               1 - (double)all->bytes / (double)(others + 1) / (double)largest->bytes);
    add_evidence(finding, "It moved %s, and the others %s on average.",
                 say_bytes(diagnosis, largest->bytes), say_bytes(diagnosis, their_bytes));
    add_advice(finding,
               "The job goes at the speed of that one rank. Let each rank %s its own part, with "
               "collective MPI-IO, parallel HDF5 or PnetCDF.",
               verb_of(way));
}

void imbalance(struct diagnosis *diagnosis)
{
    if (diagnosis->survey->overview->job_size < 2 || !diagnosis->survey->has_all_ranks ||
        !diagnosis->survey->has_all_calls)
        return;
    imbalance_of(diagnosis, READING);
    imbalance_of(diagnosis, WRITING);
}
