#include "model/partitions.h"

enum { BLOCK_BYTES = 16 << 10 };

struct partition {
    struct wire newest;
    GArray *shelved;
};

void partitions_clear(struct partitions *partitions)
{
    for (size_t i = 0; partitions->all && i < PARTITIONS; i++) {
        g_string_free(partitions->all[i].newest.message, true);
        g_array_unref(partitions->all[i].shelved);
    }
    g_clear_pointer(&partitions->all, g_free);
    shelf_clear(&partitions->shelf);
}

struct wire *partitions_wire(struct partitions *partitions, uint64_t key)
{
    if (!partitions->all) {
        partitions->all = g_new(struct partition, PARTITIONS);
        for (size_t i = 0; i < PARTITIONS; i++)
            partitions->all[i] =
                (struct partition){{partitions->trace, .message = g_string_new(NULL)},
                                   g_array_new(false, false, sizeof(struct shelved))};
    }
    struct partition *partition = &partitions->all[key_with(key, 0) % PARTITIONS];
    if (partition->newest.message->len >= BLOCK_BYTES)
        shelf_put(&partitions->shelf, &partition->newest, partition->shelved);
    return &partition->newest;
}

void partition_read(struct partitions *partitions, size_t index,
                    void (*receive)(void *context, struct wire *wire), void *context)
{
    struct partition *partition = &partitions->all[index];
    struct wire *wire = &partition->newest;
    shelf_put(&partitions->shelf, wire, partition->shelved);
    for (guint i = 0; i < partition->shelved->len; i++) {
        shelf_get(&partitions->shelf, g_array_index(partition->shelved, struct shelved, i), wire);
        while (wire_has_more(wire))
            receive(context, wire);
    }
    g_string_truncate(wire->message, 0);
}
