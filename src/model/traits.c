#include "model/traits.h"

#include <string.h>

const char *call_kind_name(enum call_kind kind)
{
    static const char *const names[] = {[KIND_READ] = "read",
                                        [KIND_WRITE] = "write",
                                        [KIND_METADATA] = "metadata",
                                        [KIND_OTHER] = "other"};
    return names[kind];
}

static enum call_kind kind_of(const struct iotrail_function *function)
{
    if (!(IO_LAYERS >> function->layer & 1) || function->op == IOTRAIL_OP_FORK ||
        function->op == IOTRAIL_OP_EXEC || iotrail_function_role(function, "child") >= 0)
        return KIND_OTHER;
    if (function->op == IOTRAIL_OP_READ)
        return KIND_READ;
    return function->op == IOTRAIL_OP_WRITE ? KIND_WRITE : KIND_METADATA;
}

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

#define ROLE(name) .name = iotrail_function_role(function, #name)

void traits_learn(struct traits_cache *cache, const struct iotrail_function *function)
{
    if (function->index >= cache->count) {
        cache->items = g_renew(struct traits, cache->items, function->index + 1);
        while (cache->count <= function->index)
            cache->items[cache->count++] = (struct traits){0};
    }
    cache->items[function->index] = (struct traits){
        .is_known = true,
        .is_asynchronous = iotrail_function_is(function, "asynchronous"),
        .is_collective = iotrail_function_is(function, "collective"),
        .is_region =
            function->layer == IOTRAIL_LAYER_USER && strcmp(function->op_name, "region") == 0,
        .kind = kind_of(function),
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
}
