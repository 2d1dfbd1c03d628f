/* Rules on what one layer makes of the requests of the layer above. */
#include "analysis/doctor/rules.h"

bool lacks_collectives(const struct file_group *files, enum direction way)
{
    const struct measure *independent = measure_of(files, INDEPENDENT_TRANSFERS + way);
    /* By bytes, because HDF5 writes its metadata independently. */
    return independent->processes > 1 &&
           independent->bytes >= 4 * measure_of(files, COLLECTIVE_TRANSFERS + way)->bytes &&
           is_transfer(independent->origin.outer.function) && !measure_of(files, FALLBACKS)->calls;
}

void advise_collectives(struct finding *finding, const struct origin *origin, enum direction way)
{
    switch (origin->outer.function->layer) {
    case IOTRAIL_LAYER_HDF5:
        add_advice(finding, "Pass a transfer list with H5Pset_dxpl_mpio(dxpl, "
                            "H5FD_MPIO_COLLECTIVE), and let every rank make the call.");
        break;
    case IOTRAIL_LAYER_NETCDF:
        add_advice(finding, "Call nc_var_par_access(ncid, varid, NC_COLLECTIVE), and let every "
                            "rank make the call.");
        break;
    case IOTRAIL_LAYER_PNETCDF:
        add_advice(finding, "Stay in collective data mode, and use the calls that end in _all.");
        break;
    default:
        add_advice(finding,
                   "Use MPI_File_%s_at_all or MPI_File_%s_all, with a file view that covers all of "
                   "a rank's pieces, so that MPI can join the ranks' requests into large ones.",
                   verb_of(way), verb_of(way));
    }
}

void missing_collectives(struct diagnosis *diagnosis, const struct file_group *files,
                         enum direction way)
{
    const struct measure *independent = measure_of(files, INDEPENDENT_TRANSFERS + way);
    const struct measure *collective = measure_of(files, COLLECTIVE_TRANSFERS + way);
    const struct measure *posix = measure_of(files, TRANSFERS + way);
    const struct measure *finest = posix->calls > independent->calls ? posix : independent;
    /* Large independent requests are as good as collective ones. */
    if (!lacks_collectives(files, way) || finest->calls < MANY_CALLS ||
        mean_bytes(finest) >= SMALL_REQUEST || !diagnosis->survey->has_all_calls)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "independent-writes" : "independent-reads", files, independent,
        say(diagnosis, "%s %s %s independently, in pieces of %s",
            say_many(diagnosis, independent->processes, "rank"), verb_of(way),
            say_files(diagnosis, files), say_bytes(diagnosis, mean_bytes(finest))));
    echo_small_requests(diagnosis, finding, files, way, finest->calls);
    add_evidence(
        finding, "MPI-IO had %s and %s collective ones.",
        say_many(diagnosis, independent->calls, say(diagnosis, "independent %s", verb_of(way))),
        say_count(diagnosis, collective->calls));
    advise_collectives(finding, &independent->origin, way);
}

void shattered_calls(struct diagnosis *diagnosis, const struct file_group *files,
                     enum direction way)
{
    enum { SMALL_PIECE = 64 << 10 };
    const struct measure *calls = measure_of(files, SHATTERED_CALLS + way);
    const struct measure *pieces = measure_of(files, PIECES + way);
    if (!calls->calls || mean_bytes(pieces) >= SMALL_PIECE)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "shattered-call", files, pieces,
        say(diagnosis, "%s of %s became %s %ss of %s each, on %s",
            say_many(diagnosis, calls->calls, "call"), calls->origin.call.function->name,
            say_count(diagnosis, pieces->calls), verb_of(way),
            say_bytes(diagnosis, mean_bytes(pieces)), say_files(diagnosis, files)));
    if (!echo_small_requests(diagnosis, finding, files, way, pieces->calls) &&
        lacks_collectives(files, way))
        advise_collectives(finding, &pieces->origin, way);
    if (is_in_layers(calls->origin.call.function, FORMAT_LAYERS))
        add_advice(finding, "The selection is scattered over the file, or the chunks are tiny. "
                            "Order the dimensions so that the last is the one that is taken whole, "
                            "or use chunks of the selection's shape and of 1 MiB or more.");
    else
        add_advice(finding,
                   "The file view has many small holes. If they stay, lay the file out so that "
                   "each rank's data is contiguous, or try ROMIO with the hint romio_cb_%s=enable.",
                   verb_of(way));
}

void collective_fallback(struct diagnosis *diagnosis, const struct file_group *files)
{
    /* H5D_mpio_no_collective_cause_t */
    static const struct {
        unsigned flag;
        const char *cause, *cure;
    } causes[] = {
        {0x2, "the type in memory differs from that in the file",
         "Give the dataset the type that the data has in memory, or convert it before the call."},
        {0x4, "a data transform is set", "Apply the transform before the call."},
        {0x8, "HDF5_MPI_OPT_TYPES is 0 in the environment", "Unset HDF5_MPI_OPT_TYPES."},
        {0x10, "a dataspace is neither simple nor scalar",
         "Give ranks with no data a simple dataspace and H5Sselect_none."},
        {0x20, "the dataset is neither contiguous nor chunked",
         "Use a contiguous or chunked layout, not a compact, virtual or external one."},
        {0x40, "this HDF5 cannot write filtered datasets in parallel",
         "Drop the filters, or build HDF5 with an MPI-3 library."},
        {0x80, "HDF5 failed to check whether it could", "Look at HDF5's error stack."},
        {0x100, "selection I/O is off or cannot be used",
         "Ask H5Pget_no_selection_io_cause; a larger buffer from H5Pset_buffer often helps."},
    };
    const struct measure *fallbacks = measure_of(files, FALLBACKS);
    /* No ratio here: the program asked for one thing and got another. */
    if (!fallbacks->calls || !files->label || diagnosis->survey->overview->job_size < 2)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "collective-fallback", files, fallbacks,
        say(diagnosis, "HDF5 was asked for collective I/O, but did %s on %s independently",
            say_many(diagnosis, fallbacks->calls, "transfer"), say_files(diagnosis, files)));
    if (fallbacks->bytes >= SMALL_REQUEST)
        finding->severity = SEVERITY_WARNING;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (files->fallback_causes & causes[i].flag) {
            add_evidence(finding, "HDF5's reason: %s.", causes[i].cause);
            add_advice(finding, "%s", causes[i].cure);
        }
    }
    if (!finding->advice->len)
        add_advice(finding, "HDF5 gave no reason. Check that the file was opened with "
                            "H5Pset_fapl_mpio, and that each rank's selection is a hyperslab.");
}

static void advise_against_rewriting(struct finding *finding, const struct origin *origin)
{
    if (is_in_layers(origin->outer.function, FORMAT_LAYERS))
        add_advice(finding,
                   "Space that is filled before it is written is written twice: turn "
                   "filling off (H5Pset_fill_time with H5D_FILL_TIME_NEVER, or NC_NOFILL). "
                   "A chunk that is written in parts is written again each time: write "
                   "whole chunks, or make the chunk cache hold them.");
    else if (origin->outer.function->layer == IOTRAIL_LAYER_MPIIO)
        add_advice(finding, "Data sieving writes back the holes between a rank's pieces. Use "
                            "collective writes, or the hint romio_ds_write=disable.");
    else
        add_advice(finding, "Keep what changes in memory, and write it when it is final.");
}

void write_amplification(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { FLOOR = 1 << 20, REWRITING_FLOOR = 16 << 20 };
    const struct measure *posix = measure_of(files, TRANSFERS + WRITING);
    const struct measure *asked = measure_of(files, LIBRARY_TRANSFERS + WRITING);
    if (!diagnosis->survey->has_all_calls || !diagnosis->survey->has_all_ranks)
        return;
    uint64_t needed = asked->bytes ? asked->bytes : posix->bytes - files->excess[WRITING];
    if (posix->bytes < needed + (asked->bytes ? FLOOR : REWRITING_FLOOR) ||
        posix->bytes * 2 < needed * 3 || (asked->bytes && !files->label))
        return;
    struct measure cost = *posix;
    if (asked->bytes)
        cost.origin = asked->origin;
    struct finding *finding = add_file_finding(
        diagnosis, "write-amplification", files, &cost,
        say(diagnosis, "%s were written to %s, %.1f times the %s %s",
            say_bytes(diagnosis, posix->bytes), say_files(diagnosis, files),
            (double)posix->bytes / (double)needed, say_bytes(diagnosis, needed),
            asked->bytes ? "of data that the program wrote" : "that the writes cover"));
    scale_cost(diagnosis, finding, 1 - (double)needed / (double)posix->bytes);
    if (files->excess[WRITING] * 4 < posix->bytes - needed) {
        finding->severity = SEVERITY_INFO;
        add_evidence(finding, "Little was written twice, so the rest is metadata, padding, a wider "
                              "type in the file, or data of variable length.");
        add_advice(finding, "Use fewer, larger objects, and chunks that the data fills.");
        return;
    }
    add_evidence(finding, "At least %s went to places that had been written before.",
                 say_bytes(diagnosis, files->excess[WRITING]));
    advise_against_rewriting(finding, &cost.origin);
}

void read_modify_write(struct diagnosis *diagnosis, const struct file_group *files)
{
    enum { FLOOR = 1 << 20 };
    const struct measure *reads = measure_of(files, READS_IN_WRITES);
    const struct measure *asked = measure_of(files, LIBRARY_TRANSFERS + WRITING);
    if (!asked->bytes || reads->bytes < FLOOR || reads->bytes * 4 < asked->bytes)
        return;
    struct finding *finding =
        add_file_finding(diagnosis, "read-modify-write", files, reads,
                         say(diagnosis, "writing %s to %s made the library read %s first",
                             say_bytes(diagnosis, asked->bytes), say_files(diagnosis, files),
                             say_bytes(diagnosis, reads->bytes)));
    add_evidence(finding, "%s were made inside writes, to keep the bytes around the new ones.",
                 say_many(diagnosis, reads->calls, "read"));
    if (is_in_layers(reads->origin.outer.function, FORMAT_LAYERS))
        add_advice(finding, "Write whole chunks or contiguous runs: give the chunks the shape of "
                            "one write, or make the chunk cache hold all that a write touches.");
    else
        advise_against_rewriting(finding, &reads->origin);
}
