#include "model/traits.h"

#include <glib.h>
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
        .request = iotrail_function_role(function, "request"),
        .length = iotrail_function_role(function, "length"),
        .collective_used = iotrail_function_role(function, "collective_used"),
    };
}
