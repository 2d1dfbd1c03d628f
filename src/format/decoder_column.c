#include "format/column.h"

#include <glib.h>
#include <zstd.h>

static void free_zstd_context(void *context)
{
    ZSTD_freeDCtx(context);
}

static bool decompress(uint8_t *out, size_t length, struct input stored)
{
    static GPrivate contexts = G_PRIVATE_INIT(free_zstd_context);
    ZSTD_DCtx *context = g_private_get(&contexts);
    if (!context)
        g_private_set(&contexts, context = ZSTD_createDCtx());
    return ZSTD_decompressDCtx(context, out, length, stored.at, input_left(&stored)) == length;
}

/* A column within coded ticks. `*memory` is for g_free. */
static struct input get_inner_column(struct input *body, uint8_t **memory)
{
    size_t length;
    struct input stored = column_read(body, &length);
    if (input_left(&stored) == length)
        return stored;
    body->overrun |= !decompress(*memory = g_malloc(length), length, stored);
    return input_of(*memory, length);
}

bool column_unpack(uint8_t *out, size_t length, struct input stored)
{
    if (input_left(&stored) == length)
        return !length || memcpy(out, stored.at, length);
    if (!input_left(&stored) || *stored.at != CODED_TICKS)
        return decompress(out, length, stored);
    g_autofree uint8_t *tables = NULL;
    g_autofree uint8_t *others = NULL;
    get_byte(&stored);
    struct coded_ticks coded = {.tokens = get_bytes(&stored, OTHER_RANK)};
    coded.tables = get_inner_column(&stored, &tables);
    coded.others = get_inner_column(&stored, &others);
    coded.words = stored;
    return !stored.overrun && ticks_decode(out, length, coded);
}
