#include "store/store.h"

#include "base/text.h"
#include "format/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum { TAG_BYTES = 24 };

static struct text host_file(char *buffer, const char *directory, const char *host, int64_t run)
{
    struct text path = text_in(buffer, PATH_MAX - 2 * TAG_BYTES);
    text_add(&path, directory);
    text_add(&path, "/");
    text_add(&path, host);
    text_add(&path, ".");
    text_add_number(&path, run);
    return path;
}

bool store_locate(struct store *store, const char *directory, const char *live_directory,
                  int64_t run)
{
    *store = (struct store){0};
    struct utsname system = {0};
    SYSTEM_CALL(SYS_uname, &system);
    struct text trace = host_file(store->trace_file.path, directory, system.nodename, run);
    text_add(&trace, TRACE_FILE_SUFFIX);
    struct text live = host_file(store->live_prefix, live_directory, system.nodename, run);
    store->live_stem_length = live.length;
    store_enter_namespace(store);
    return !trace.cut && !live.cut;
}

/* Those who share a live file judge by pid who is alive, so they must share a pid namespace. */
void store_enter_namespace(struct store *store)
{
    struct stat namespace = {0};
    SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace, 0);
    struct text tag = text_in(store->live_prefix + store->live_stem_length, TAG_BYTES);
    text_add(&tag, "-");
    text_add_number(&tag, (int64_t) namespace.st_ino);
    text_add(&tag, "-");
}

#define CARRIES_ON "; the program carries on, but calls will be missing from the trace"

const char *store_consequence(long error)
{
    return error == -ENODEV ? CARRIES_ON " (name a local directory with --live-dir)" : CARRIES_ON;
}

static long append_task(long fd, void *argument)
{
    const struct input *chunk = argument;
    long length = (long)input_left(chunk);
    long written = SYSTEM_CALL(SYS_write, fd, chunk->at, length);
    /* A short write leaves bytes that readers skip. Trying again either works or tells why not. */
    if (written >= 0 && written < length)
        written = SYSTEM_CALL(SYS_write, fd, chunk->at, length);
    if (written == length)
        return 0;
    return written < 0 ? written : -ENOSPC;
}

long store_append(const struct store *store, struct input chunk)
{
    return own_file_use(&store->trace_file, O_WRONLY | O_APPEND | O_CREAT, append_task, &chunk);
}

void store_keep_open(struct store *store)
{
    own_file_keep(&store->trace_file, O_WRONLY | O_APPEND);
}

long store_append_facts(const struct store *store, struct facts *facts, uint64_t process)
{
    return store_append(store, input_of(facts->chunk, facts_seal(facts, process)));
}

struct facts timed_facts(void *memory, size_t size, struct host_time time)
{
    struct facts facts = facts_begin(memory, size);
    facts_add_number(&facts, "time", time.ns);
    facts_add_number(&facts, "wall_offset", time.wall_offset);
    return facts;
}

uint64_t new_process_id(int pid)
{
    return (uint64_t)pid << 32 | (uint32_t)(host_clock_ns() >> 4);
}
