#include "tracer/layers/static_libraries.h"

#include "store/system.h"
#include "tracer/modules.h"

#include <fcntl.h>
#include <sys/auxv.h>

enum { WINDOW = 32 << 10, MAX_SIGN = 32 };

/* A sign is from the library's messages, so even a stripped copy has it. */
static const struct {
    enum iotrail_layer layer;
    char sign[MAX_SIGN];
    const char *warning;
} libraries[] = {
    {IOTRAIL_LAYER_HDF5, "H5_init_library",
     "HDF5 is linked statically, so its calls are not recorded; "
     "link with `h5cc -shlib` or `h5pcc -shlib`"},
    {IOTRAIL_LAYER_PNETCDF, "hint set in PNETCDF_HINTS",
     "PnetCDF is linked statically, so its calls are not recorded; link with libpnetcdf.so"},
};

struct search {
    char *window;
    unsigned found; /* bits of layers */
};

/* Read from the file, because touching the mapped data would add it all to the resident size. */
static void search_segment(long fd, const ElfW(Phdr) * segment, struct search *search)
{
    for (size_t at = 0; at < segment->p_filesz; at += WINDOW - MAX_SIGN) {
        size_t rest = segment->p_filesz - at;
        long length = SYSTEM_CALL(SYS_pread64, fd, search->window, rest < WINDOW ? rest : WINDOW,
                                  segment->p_offset + at);
        for (size_t i = 0; length > 0 && i < COUNT_OF(libraries); i++)
            if (memmem(search->window, (size_t)length, libraries[i].sign,
                       strlen(libraries[i].sign)))
                search->found |= 1U << libraries[i].layer;
    }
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
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags == flags)
            search_segment(fd, &segments[i], search);
    return SYSTEM_CALL(SYS_close, fd);
}

void look_for_static_libraries(const struct call *call)
{
    static _Atomic bool has_looked;
    struct module module;
    unsigned wanted =
        call->process->layers & (1U << IOTRAIL_LAYER_HDF5 | 1U << IOTRAIL_LAYER_PNETCDF);
    if (has_looked || !wanted || !module_at(call->caller, &module) || *module.map->l_name ||
        atomic_exchange(&has_looked, true))
        return;
    struct search search = {.window = memory_map(WINDOW)};
    if (!search.window)
        return;
    with_private_descriptors(search_executable, &search);
    memory_unmap(search.window, WINDOW);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (search.found & wanted & 1U << libraries[i].layer)
            process_state_blind_spot(libraries[i].warning);
}
