/* Rules on calls that did not do what they were asked. One is enough. */
#include "analysis/doctor/rules.h"

#include <errno.h>

static const char *cure_for(int error)
{
    switch (error) {
    case ENOSPC:
        return "The file system is full: see `df` and `df -i`. Free space, or write elsewhere.";
    case EDQUOT:
        return "The quota is used up: see `quota` or `lfs quota`. Free space, or write elsewhere.";
    case EFBIG:
        return "The file has reached the size that `ulimit -f` or the file system allows.";
    case EBADF:
        return "The descriptor was closed, or was not opened for this; look at the open's flags.";
    case EINVAL:
        return "With O_DIRECT, the buffer, the offset and the size must be multiples of the block.";
    case EFAULT:
        return "The buffer is smaller than the request, or has been freed.";
    case ESTALE:
        return "Another host removed or replaced the file while it was open here.";
    case EIO:
        return "The storage failed. Tell its administrators the host, the file and the time.";
    default:
        return "`iotrail dump` shows the call's arguments and result, and the calls inside it.";
    }
}

/* A library's call fails because a system call did, and only that one says why. */
static struct measure root_failures(const struct measure *failed)
{
    struct measure roots = *failed;
    uint64_t calls = 0, most = 0;
    for (unsigned i = 0; i < failed->source_count; i++) {
        const struct source *source = &failed->sources[i];
        if (!source->origin.error)
            continue;
        calls += source->weight;
        if (source->weight > most) {
            most = source->weight;
            roots.origin = source->origin;
        }
    }
    if (calls && failed->source_count < MAX_SOURCES)
        roots.calls = MIN(calls, failed->calls);
    return roots;
}

void failed_transfers(struct diagnosis *diagnosis, const struct file_group *files,
                      enum direction way)
{
    const struct measure roots = root_failures(measure_of(files, FAILED_TRANSFERS + way));
    const struct measure *failed = &roots;
    int error = failed->origin.error;
    if (!failed->calls)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, way == WRITING ? "failed-write" : "failed-read", files, failed,
        say(diagnosis, "%s to %s %s failed%s%s", say_many(diagnosis, failed->calls, "call"),
            verb_of(way), say_files(diagnosis, files), error ? " with " : "",
            error ? say_error(diagnosis, error) : ""));
    /* Programs try O_DIRECT and the like, and fall back. */
    finding->severity = error == EINVAL || error == EBADF ? SEVERITY_WARNING : SEVERITY_ERROR;
    add_advice(finding, "%s", cure_for(error));
    if (way == WRITING)
        add_advice(finding, "Do not trust the file, unless the program wrote the data again.");
}

void short_writes(struct diagnosis *diagnosis, const struct file_group *files)
{
    const struct measure *writes = measure_of(files, SHORT_WRITES);
    if (!writes->calls || files->class == FILE_SYSTEM || !diagnosis->survey->has_all_calls)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "short-write", files, writes,
        say(diagnosis, "%s to %s stopped early, and the remaining %s were not written next",
            say_many(diagnosis, writes->calls, "write"), say_files(diagnosis, files),
            say_bytes(diagnosis, writes->bytes)));
    finding->severity = SEVERITY_ERROR;
    add_advice(finding, "A write may move less than it was given: near a limit of space or size, "
                        "after a signal, or beyond 2 GiB. Check its result, and write the rest.");
}

void failed_locks(struct diagnosis *diagnosis, const struct file_group *files)
{
    const struct measure *failed = measure_of(files, FAILED_LOCKS);
    if (!failed->calls)
        return;
    struct finding *finding = add_file_finding(
        diagnosis, "failed-lock", files, failed,
        say(diagnosis, "%s on %s failed with %s", say_many(diagnosis, failed->calls, "lock"),
            say_files(diagnosis, files), say_error(diagnosis, failed->origin.error)));
    finding->severity = SEVERITY_WARNING;
    if (failed->origin.error == EDEADLK)
        add_advice(finding, "Two processes each waited for a lock that the other held. Take locks "
                            "in one order everywhere.");
    else if (failed->origin.error == EAGAIN || failed->origin.error == EACCES)
        add_advice(finding, "Another process has the file open; `lslocks` shows which. Close it "
                            "there first, or let the processes open it together, through MPI-IO.");
    else
        add_advice(finding, "This mount does not do locks. Ask for Lustre's option flock, or for "
                            "NFS's lock daemon; or use another file system. HDF5 takes no lock "
                            "with HDF5_USE_FILE_LOCKING=FALSE.");
}
