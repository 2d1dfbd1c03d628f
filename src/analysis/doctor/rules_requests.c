/* Rules on the size and place of requests. */
#include "analysis/doctor/rules.h"

static void advise_larger_requests(struct finding *finding, const struct origin *origin,
                                   enum direction way)
{
    switch (origin->outer.function->layer) {
    case IOTRAIL_LAYER_HDF5:
        if (!is_transfer(origin->outer.function)) {
            add_advice(finding,
                       "These are HDF5's own: its metadata, or chunks that leave its "
                       "cache. Use fewer, larger objects and chunks, flush less often, and "
                       "in parallel call H5Pset_coll_metadata_write and "
                       "H5Pset_all_coll_metadata_ops.");
            break;
        }
        add_advice(finding,
                   "Make each selection one contiguous run of the file: %s more at once, along the "
                   "last dimension, or give the chunks (H5Pset_chunk) the shape of a selection and "
                   "a size of 1 MiB or more.",
                   verb_of(way));
        break;
    case IOTRAIL_LAYER_NETCDF:
    case IOTRAIL_LAYER_PNETCDF:
        add_advice(finding,
                   "Make each request one contiguous run of the file: %s more at once, along the "
                   "last dimension. With NetCDF-4, give the chunks the shape of a request; with "
                   "PnetCDF, post nonblocking requests and wait for them together.",
                   verb_of(way));
        break;
    case IOTRAIL_LAYER_MPIIO:
        add_advice(finding, "Describe all of a rank's pieces with one file view and move them in "
                            "one collective call, so that MPI can join them.");
        break;
    default:
        add_advice(finding, way == WRITING
                                ? "Gather the data in memory, and write 1 MiB or more at a time."
                                : "Read 1 MiB or more at a time, and take the pieces from memory.");
    }
}

/* Whether the small transfers are pieces of several ranks' collective calls. */
static bool were_not_joined(const struct file_group *files, enum direction way)
{
    const struct measure *collective = measure_of(files, COLLECTIVE_TRANSFERS + way);
    const struct measure *small = measure_of(files, SMALL_TRANSFERS + way);
    return collective->processes > 1 && small->calls >= 4 * collective->calls &&
           small->calls >= 4 * measure_of(files, INDEPENDENT_TRANSFERS + way)->calls &&
           collective->bytes >= 4 * measure_of(files, INDEPENDENT_TRANSFERS + way)->bytes;
}

void small_requests(struct diagnosis *diagnosis, const struct file_group *files, enum direction way)
{
    enum { CALLS_PER_OPENING = 10, PAGE = 4096 };
    const struct measure *small = measure_of(files, SMALL_TRANSFERS + way);
    const struct measure *all = measure_of(files, TRANSFERS + way);
    /* A small file cannot be read in large pieces. */
    uint64_t openings = MAX(measure_of(files, OPENS)->calls, files->uses);
    if (small->calls < MANY_CALLS || small->calls * 10 <= all->calls ||
        small->calls < CALLS_PER_OPENING * openings)
        return;
    if (mean_bytes(small) >= 2 * PAGE && is_plain_tool(diagnosis, files) &&
        !is_in_layers(small->origin.outer.function, LIBRARY_LAYERS))
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "small-writes" : "small-reads", files, small,
        say(diagnosis, "%s small %ss, of %s on average, on %s", say_count(diagnosis, small->calls),
            verb_of(way), say_bytes(diagnosis, mean_bytes(small)), say_files(diagnosis, files)));
    add_evidence(finding, "%s of the %ss are under 1 MiB; they moved %s of %s.",
                 say_share(diagnosis, (double)small->calls, (double)all->calls), verb_of(way),
                 say_bytes(diagnosis, small->bytes), say_bytes(diagnosis, all->bytes));
    /* On a local disk, the time of a request of several pages goes into its bytes. */
    if (mean_bytes(small) >= PAGE && !is_remote(files))
        finding->severity = SEVERITY_INFO;
    if (were_not_joined(files, way)) {
        add_advice(
            finding,
            "The calls are collective, but MPI did not join the ranks' pieces. Try `--mca fcoll "
            "vulcan` with Open MPI's ompio, or the hint romio_cb_%s=enable with ROMIO.",
            verb_of(way));
        if (small->origin.outer.function->layer == IOTRAIL_LAYER_MPIIO)
            return;
    }
    /* MPI-IO's own advice is to go collective. */
    if (is_in_layers(small->origin.outer.function, FORMAT_LAYERS) &&
        is_transfer(small->origin.outer.function) && lacks_collectives(files, way))
        advise_collectives(finding, &small->origin, way);
    advise_larger_requests(finding, &small->origin, way);
}

void random_requests(struct diagnosis *diagnosis, const struct file_group *files,
                     enum direction way)
{
    const struct measure *backward = measure_of(files, BACKWARD_TRANSFERS + way);
    const struct measure *all = measure_of(files, TRANSFERS + way);
    /* Each opening may start again from the top. */
    if (backward->calls < MANY_CALLS || backward->calls * 5 <= all->calls ||
        backward->calls < 2 * measure_of(files, OPENS)->calls)
        return;
    /* The order of a library's metadata is not the program's to choose. */
    const struct iotrail_function *outer = backward->origin.outer.function;
    if (is_in_layers(outer, FORMAT_LAYERS) && !is_transfer(outer))
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "random-writes" : "random-reads", files, backward,
        say(diagnosis, "%s of the %ss jump backwards in %s",
            say_share(diagnosis, (double)backward->calls, (double)all->calls), verb_of(way),
            say_files(diagnosis, files)));
    add_evidence(finding, "%s of %s, of %s on average, begin before the end of the one before.",
                 say_count(diagnosis, backward->calls), say_count(diagnosis, all->calls),
                 say_bytes(diagnosis, mean_bytes(backward)));
    add_advice(finding,
               "Sort the requests by offset, or lay the file out in the order in which it is used: "
               "%s works only for requests that go forwards.",
               way == WRITING ? "joining writes in the cache" : "read-ahead");
}

void misaligned_requests(struct diagnosis *diagnosis, const struct file_group *files,
                         enum direction way)
{
    const struct measure *misaligned = measure_of(files, MISALIGNED_TRANSFERS + way);
    const struct measure *all = measure_of(files, TRANSFERS + way);
    if (misaligned->calls < MANY_CALLS / 10 || misaligned->calls * 10 <= all->calls ||
        !files->label)
        return;
    /* There, it is worth a word only if a shift is all that is needed. */
    if (is_plain_tool(diagnosis, files) &&
        (misaligned->calls < MANY_CALLS ||
         misaligned->bytes % ((uint64_t)files->block_size * misaligned->calls)))
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "misaligned-writes" : "misaligned-reads", files, misaligned,
        say(diagnosis, "%s of the %ss begin inside a block of %s",
            say_share(diagnosis, (double)misaligned->calls, (double)all->calls), verb_of(way),
            say_files(diagnosis, files)));
    add_evidence(finding, "%s of %s on average are not aligned to the block size, %s.",
                 say_many(diagnosis, misaligned->calls, verb_of(way)),
                 say_bytes(diagnosis, mean_bytes(misaligned)),
                 say_bytes(diagnosis, (uint64_t)files->block_size));
    /* It hurts where writers on several hosts fight over the blocks at their borders. */
    if (way == READING || !files->shared_files || !is_remote(files))
        finding->severity = SEVERITY_INFO;
    if (misaligned->origin.outer.function->layer == IOTRAIL_LAYER_HDF5)
        add_advice(finding,
                   "Create the file with H5Pset_alignment(fapl, %" G_GINT64_FORMAT
                   ", %" G_GINT64_FORMAT "), and keep selections and chunks to multiples of that.",
                   files->block_size, files->block_size);
    else
        add_advice(finding, "Pad the header and the records to a multiple of %s.",
                   say_bytes(diagnosis, (uint64_t)files->block_size));
}

void bulk_stdio(struct diagnosis *diagnosis, const struct file_group *files, enum direction way)
{
    enum { BULK = 16 << 20, LARGE = 64 << 10 };
    const struct measure *stdio = measure_of(files, STDIO_TRANSFERS + way);
    const struct measure *posix = measure_of(&diagnosis->survey->usage.own_files, TRANSFERS + way);
    /* A large request goes past the stream's buffer. */
    if (stdio->bytes < BULK || stdio->bytes * 10 <= stdio->bytes + posix->bytes ||
        mean_bytes(stdio) >= LARGE || files->sets_buffer)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "stdio-writes" : "stdio-reads", files, stdio,
        say(diagnosis, "%s went through stdio, %s at a time, %s %s",
            say_bytes(diagnosis, stdio->bytes), say_bytes(diagnosis, mean_bytes(stdio)),
            way == WRITING ? "to" : "from", say_files(diagnosis, files)));
    if (is_plain_tool(diagnosis, files))
        finding->severity = SEVERITY_INFO;
    add_advice(finding,
               "By default a stream reaches the file system one block at a time. Give it a buffer "
               "of some MiB with setvbuf, or %s whole arrays, in binary.",
               verb_of(way));
}

void redundant_reads(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { FLOOR = 16 << 20 };
    const struct measure *reads = measure_of(files, TRANSFERS + READING);
    uint64_t excess = files->excess[READING];
    if (excess < FLOOR || excess * 2 < reads->bytes || !diagnosis->survey->has_all_calls ||
        measure_of(files, READS_IN_WRITES)->bytes * 2 > reads->bytes)
        return;
    struct finding *finding =
        add_file_finding(diagnosis, "redundant-reads", files, reads,
                         say(diagnosis, "%s were read from %s, %.1f times what there is to read",
                             say_bytes(diagnosis, reads->bytes), say_files(diagnosis, files),
                             (double)reads->bytes / (double)(reads->bytes - excess)));
    scale_cost(diagnosis, finding, (double)excess / (double)reads->bytes);
    if (files->rereads_by_one * 2 < excess) {
        add_evidence(finding, "%s read the same bytes.",
                     say_many(diagnosis, reads->processes, "process"));
        add_advice(finding,
                   diagnosis->survey->overview->job_size > 1
                       ? "Let one process read the data and pass it on, as with MPI_Bcast, or let "
                         "each read only its own part."
                       : "If they do not all need all of it, let each read only its own part.");
        return;
    }
    add_evidence(finding, "%s were read by a process that had read them before.",
                 say_bytes(diagnosis, files->rereads_by_one));
    add_advice(finding, reads->origin.outer.function->layer == IOTRAIL_LAYER_HDF5
                            ? "Keep the data in memory, read whole chunks at a time, or let the "
                              "chunk cache hold all that a selection touches (H5Pset_chunk_cache)."
                            : "Read it once, and keep it in memory.");
}
