#include "tracer/layers/hdf5_static.h"

#include "store/system.h"
#include "tracer/modules.h"

#include <fcntl.h>
#include <sys/auxv.h>

enum { WINDOW = 32 << 10 };

/* A function that names itself in error messages, so even a stripped copy has the text. */
static const char sign[] = "H5_init_library";

struct search {
    char *window;
    bool has_found;
};

/* Read from the file, because touching the mapped data would add it all to the resident size. */
static bool segment_has_sign(long fd, const ElfW(Phdr) * segment, char *window)
{
    for (size_t at = 0; at < segment->p_filesz; at += WINDOW - sizeof sign) {
        size_t rest = segment->p_filesz - at;
        long length = SYSTEM_CALL(SYS_pread64, fd, window, rest < WINDOW ? rest : WINDOW,
                                  segment->p_offset + at);
        if (length > 0 && memmem(window, (size_t)length, sign, sizeof sign))
            return true;
    }
    return false;
}

static long search_executable(void *argument)
{
    struct search *search = argument;
    long fd = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    /* Some linkers put constants in with the code. */
    unsigned flags = PF_R | PF_X;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == PF_R)
            flags = PF_R;
    for (size_t i = 0; i < count && !search->has_found; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == flags)
            search->has_found = segment_has_sign(fd, &segments[i], search->window);
    return SYSTEM_CALL(SYS_close, fd);
}

void look_for_static_hdf5(const struct call *call)
{
    static _Atomic bool has_looked;
    struct module module;
    if (has_looked || !(call->process->layers & 1U << IOTRAIL_LAYER_HDF5) ||
        !module_at(call->caller, &module) || *module.map->l_name ||
        atomic_exchange(&has_looked, true))
        return;
    struct search search = {.window = memory_map(WINDOW)};
    if (!search.window)
        return;
    with_private_descriptors(search_executable, &search);
    memory_unmap(search.window, WINDOW);
    if (search.has_found)
        process_state_blind_spot("HDF5 is linked statically, so its calls are not recorded; "
                                 "link with `h5cc -shlib` or `h5pcc -shlib`");
}
