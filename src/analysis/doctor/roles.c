#include "analysis/doctor/roles.h"

static enum purpose purpose_of(const struct iotrail_function *function)
{
    static const char *const metadata_ops[] = {
        "open",  "close", "stat",  "rename", "unlink", "truncate", "access", "statfs",  "readlink",
        "mkdir", "rmdir", "chmod", "chown",  "utime",  "link",     "mknod",  "readdir", NULL};
    static const char *const ops[] = {[PURPOSE_FLUSH] = "flush",
                                      [PURPOSE_ALLOCATE] = "allocate",
                                      [PURPOSE_CONTROL] = "control",
                                      [PURPOSE_POLL] = "poll"};
    for (enum purpose purpose = 0; purpose < COUNT_OF(ops); purpose++)
        if (g_strcmp0(function->op_name, ops[purpose]) == 0)
            return purpose;
    return g_strv_contains(metadata_ops, function->op_name) ? PURPOSE_METADATA : PURPOSE_OTHER;
}

const struct roles *roles_find(struct role_cache *cache, const struct iotrail_function *function)
{
    if (function->index >= cache->count) {
        cache->roles = g_renew(struct roles, cache->roles, function->index + 1);
        while (cache->count <= function->index)
            cache->roles[cache->count++].is_known = false;
    }
#define ROLE(name) .name = iotrail_function_role(function, #name)
    cache->roles[function->index] = (struct roles){
        .is_known = true,
        .is_collective = iotrail_function_is(function, "collective"),
        .copies = iotrail_function_is(function, "copying"),
        .purpose = purpose_of(function),
        ROLE(request),
        ROLE(length),
        ROLE(open_flags),
        ROLE(comm_size),
        ROLE(fd),
        ROLE(new_fd),
        ROLE(second_new_fd),
        ROLE(replaced_fd),
        ROLE(first_fd),
        ROLE(last_fd),
        ROLE(keeps_open),
        ROLE(collective_asked),
        ROLE(collective_used),
        ROLE(fallback_cause),
    };
    return &cache->roles[function->index];
}
