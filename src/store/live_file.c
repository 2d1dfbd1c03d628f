#include "store/live_file.h"

#include "base/text.h"
#include "format/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* How many owners a newcomer checks for death before it makes the file longer. */
enum { OWNERS_PROBED = 4 };

struct mapping {
    bool allocate;
    uint64_t offset, length;
    void *address;
};

/* Space is reserved first, because a full disk would otherwise kill the program with SIGBUS. */
static long allocate(long fd, const struct mapping *mapping)
{
    long result = SYSTEM_CALL(SYS_fallocate, fd, 0, mapping->offset, mapping->length);
    if (result != -EOPNOTSUPP)
        return result;
    /* Others may be using the header already, so only its padding is written. */
    static char zeros[LIVE_SLOT_BYTES];
    long length = mapping->offset ? (long)mapping->length : 1;
    result = SYSTEM_CALL(SYS_pwrite64, fd, zeros, length,
                         mapping->offset + mapping->length - (uint64_t)length);
    if (result == length)
        return 0;
    return result < 0 ? result : -ENOSPC;
}

static long check_length(long fd, const struct mapping *mapping)
{
    struct stat status = {0};
    SYSTEM_CALL(SYS_fstat, fd, &status);
    return (uint64_t)status.st_size >= mapping->offset + mapping->length ? 0 : -ENODATA;
}

static long map_task(long fd, void *argument)
{
    struct mapping *mapping = argument;
    long result = mapping->allocate ? allocate(fd, mapping) : check_length(fd, mapping);
    if (result == 0)
        result = SYSTEM_CALL(SYS_mmap, NULL, mapping->length, PROT_READ | PROT_WRITE, MAP_SHARED,
                             fd, mapping->offset);
    if (result < 0)
        return result;
    mapping->address = (void *)result;
    /* Else the first touch reads ahead, and fills the page cache with all that follows. */
    SYSTEM_CALL(SYS_madvise, result, mapping->length, MADV_RANDOM);
    return 0;
}

long live_file_open(struct live_file *file, const struct store *store, unsigned number, bool create)
{
    file->own.kept.fd = 0;
    struct text path = text_in(file->own.path, sizeof file->own.path);
    text_add(&path, store->live_prefix);
    text_add_number(&path, number);
    text_add(&path, LIVE_FILE_SUFFIX);
    struct mapping mapping = {true, 0, LIVE_HEADER_BYTES, NULL};
    long error = own_file_use(&file->own, O_RDWR | (create ? O_CREAT : 0), map_task, &mapping);
    file->store = store;
    file->header = mapping.address;
    if (error)
        return error;
    file->header->version = FORMAT_VERSION;
    memcpy(file->header->magic, LIVE_MAGIC, sizeof file->header->magic);
    return 0;
}

void live_file_keep_open(struct live_file *file)
{
    own_file_keep(&file->own, O_RDWR);
}

void live_file_close(struct live_file *file)
{
    memory_unmap(file->header, LIVE_HEADER_BYTES);
}

static long map_slot(const struct live_file *file, uint32_t index, bool allocate,
                     struct live_slot **slot)
{
    struct mapping mapping = {allocate, live_slot_offset(index), LIVE_SLOT_BYTES, NULL};
    long error = own_file_use(&file->own, O_RDWR, map_task, &mapping);
    *slot = mapping.address;
    return error;
}

static uint32_t slots_used(const struct live_file *file)
{
    uint32_t used = atomic_load(&file->header->slots_used);
    return used < LIVE_SLOTS ? used : LIVE_SLOTS;
}

static bool take(struct live_file *file, uint32_t index, uint32_t from, int pid)
{
    return atomic_compare_exchange_strong(&file->header->owners[index], &from, (uint32_t)pid);
}

static bool is_dead(uint32_t owner)
{
    return SYSTEM_CALL(SYS_kill, owner & ~OWNER_LEAVING, 0) == -ESRCH;
}

static bool append_chunk(void *store, struct input chunk)
{
    return store_append(store, chunk) == 0;
}

/* Moves a slot's calls to the trace file. If that is done twice, readers drop the repeat. */
static bool collect(struct live_file *file, uint32_t index, struct recovery *recovery)
{
    struct live_slot *slot;
    long error = map_slot(file, index, false, &slot);
    if (error)
        return error == -ENODATA; /* its owner died before using it */
    bool collected = live_recover(slot, recovery, append_chunk, (void *)file->store);
    if (collected)
        atomic_store(&slot->generation, 0);
    memory_unmap(slot, LIVE_SLOT_BYTES);
    return collected;
}

static bool take_from_dead(struct live_file *file, uint32_t index, uint32_t owner, int pid,
                           struct recovery *recovery)
{
    if (!take(file, index, owner, pid))
        return false;
    if (collect(file, index, recovery))
        return true;
    atomic_store(&file->header->owners[index], owner);
    return false;
}

static bool find_slot(struct live_file *file, int pid, struct recovery *recovery, uint32_t *index)
{
    _Atomic uint32_t *owners = file->header->owners;
    uint32_t used = slots_used(file);
    for (*index = 0; *index < used; ++*index)
        if (!atomic_load(&owners[*index]) && take(file, *index, 0, pid))
            return true;
    for (uint32_t probe = 0; probe < OWNERS_PROBED && probe < used; probe++) {
        *index = ((uint32_t)pid * OWNERS_PROBED + probe) % used;
        uint32_t owner = atomic_load(&owners[*index]);
        if (owner && is_dead(owner) && take_from_dead(file, *index, owner, pid, recovery))
            return true;
    }
    while (slots_used(file) < LIVE_SLOTS) {
        *index = atomic_fetch_add(&file->header->slots_used, 1);
        if (*index < LIVE_SLOTS && take(file, *index, 0, pid))
            return true;
    }
    return false;
}

long live_file_claim(struct live_file *file, int pid, struct recovery *recovery, uint32_t *index,
                     struct live_slot **slot)
{
    if (atomic_load(&file->header->closer) || !find_slot(file, pid, recovery, index))
        return -EAGAIN;
    /* The closer sets its mark and then looks at the owners, so one of us sees the other. */
    long error = atomic_load(&file->header->closer) ? -EAGAIN : map_slot(file, *index, true, slot);
    if (error)
        atomic_store(&file->header->owners[*index], 0);
    return error;
}

void live_file_release(struct live_file *file, uint32_t index, struct live_slot *slot)
{
    atomic_store(&slot->generation, 0);
    atomic_store(&file->header->owners[index], 0);
    memory_unmap(slot, LIVE_SLOT_BYTES);
}

void live_file_collect_own(struct live_file *file, int pid, uint32_t keep,
                           struct recovery *recovery)
{
    for (uint32_t index = 0, used = slots_used(file); index < used; index++) {
        _Atomic uint32_t *owner = &file->header->owners[index];
        if (index != keep && (atomic_load(owner) & ~OWNER_LEAVING) == (uint32_t)pid)
            atomic_store(owner, collect(file, index, recovery) ? 0 : (uint32_t)pid | OWNER_LEAVING);
    }
}

static bool is_kept(const struct live_file *file)
{
    for (uint32_t index = 0, used = slots_used(file); index < used; index++) {
        uint32_t owner = atomic_load(&file->header->owners[index]);
        if (owner && !(owner & OWNER_LEAVING) && !is_dead(owner))
            return true;
    }
    return false;
}

static bool collect_all(struct live_file *file, uint64_t process, struct recovery *recovery)
{
    for (uint32_t index = 0, used = slots_used(file); index < used; index++)
        if (atomic_load(&file->header->owners[index]) && !collect(file, index, recovery))
            return false;

    uint64_t lost = atomic_load(&file->header->lost);
    char memory[128];
    struct facts facts = facts_begin(memory, sizeof memory);
    facts_add_number(&facts, "lost", (int64_t)lost);
    if (lost && store_append_facts(file->store, &facts, process) != 0)
        return false;
    atomic_fetch_sub(&file->header->lost, lost);
    return true;
}

void live_file_remove_if_unused(struct live_file *file, uint64_t process, struct recovery *recovery)
{
    struct live_header *header = file->header;
    uint32_t closer = atomic_load(&header->closer);
    if ((closer && (closer == CLOSER_DONE || !is_dead(closer))) || is_kept(file) ||
        !atomic_compare_exchange_strong(&header->closer, &closer, (uint32_t)process_pid(process)))
        return;
    if (is_kept(file) || !collect_all(file, process, recovery)) {
        atomic_store(&header->closer, 0);
        return;
    }
    /* From here on the name may be another file's, which nobody must remove in this one's stead. */
    atomic_store(&header->closer, CLOSER_DONE);
    long error = SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, file->own.path, 0);
    /* A process that has lost its way to the name leaves it to another. */
    if (error == -EACCES || (error && file->own.kept.fd))
        atomic_store(&header->closer, 0);
}
