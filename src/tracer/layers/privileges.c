/* A process that changes its user or its root may no longer reach the trace by name. */
#include "tracer/libc.h"
#include "tracer/process.h"
#include "tracer/settings.h"

#include <unistd.h>

static void keep_trace_open(void)
{
    struct process *process = process_current();
    if (!process || process->is_vfork_child)
        return;
    store_keep_open(&settings.store);
    if (process->live)
        live_file_keep_open(process->live);
}

static void before_becoming(uid_t user)
{
    if (user != (uid_t)-1 && user != SYSTEM_CALL(SYS_geteuid))
        keep_trace_open();
}

int wrap_chroot(const char *path) EXPORTED_AS(chroot);
int wrap_chroot(const char *path)
{
    keep_trace_open();
    return REAL(chroot)(path);
}

#define CHANGES_USER(name, parameters, ...) \
    int wrap_##name parameters EXPORTED_AS(name); \
    int wrap_##name parameters \
    { \
        before_becoming(effective); \
        return REAL(name)(__VA_ARGS__); \
    }

CHANGES_USER(setuid, (uid_t effective), effective)
CHANGES_USER(seteuid, (uid_t effective), effective)
CHANGES_USER(setreuid, (uid_t real, uid_t effective), real, effective)
CHANGES_USER(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
