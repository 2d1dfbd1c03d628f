#include "report/members.h"

#include "calls/layers.h"

struct member *member_add(struct tally *members, uint64_t key, const char *name, const char *file,
                          enum file_class class)
{
    size_t name_bytes = strlen(name) + 1, file_bytes = file ? strlen(file) + 1 : 0;
    struct member *member = g_malloc(sizeof *member + name_bytes + file_bytes);
    *member = (struct member){.class = class};
    memcpy(member->name, name, name_bytes);
    if (file)
        member->file = memcpy(member->name + name_bytes, file, file_bytes);
    return tally_adopt(members, key, member);
}

static void clear_member(void *member)
{
    for (struct flow *flow = ((struct member *)member)->flows, *next; flow; flow = next) {
        next = flow->next;
        measures_clear(&flow->measures);
        g_free(flow);
    }
}

void members_clear(struct tally *members)
{
    tally_clear(members, clear_member);
}

static size_t extent_count(enum call_kind kind)
{
    return kind <= KIND_WRITE ? DIMENSIONS : 0;
}

struct flow *flow_add(struct member *member, enum iotrail_layer layer, enum call_kind kind)
{
    struct flow *flow = g_malloc(sizeof *flow + extent_count(kind) * sizeof(struct extent));
    *flow = (struct flow){member->flows, layer, .kind = kind};
    for (size_t i = 0; i < extent_count(kind); i++)
        flow->extents[i] = NO_EXTENT;
    return member->flows = flow;
}

/* On the wire, each is followed by its name and file, and by its flows. */
struct sent_member {
    uint64_t key;
    uint32_t name_bytes, file_bytes;
    enum file_class class;
    bool has_flows;
};

void members_send(struct wire *wire, const struct tally *members)
{
    size_t count = members->count;
    WIRE(wire, count);
    for (size_t i = 0; i < count; i++) {
        struct member *member = members->entries[i].value;
        struct sent_member sent = {members->entries[i].key, (uint32_t)strlen(member->name) + 1,
                                   member->file ? (uint32_t)strlen(member->file) + 1 : 0,
                                   member->class, member->flows};
        WIRE(wire, sent);
        wire_bytes(wire, member->name, sent.name_bytes + sent.file_bytes);
        for (struct flow *flow = member->flows; flow; flow = flow->next) {
            wire_bytes(wire, flow, sizeof *flow + extent_count(flow->kind) * sizeof(struct extent));
            measures_carry(wire, &flow->measures);
        }
    }
}

/* Returns whether another follows. */
static bool receive_flow(struct wire *wire, struct member *member)
{
    struct flow sent = {0};
    struct extent extents[DIMENSIONS] = {0};
    WIRE(wire, sent);
    wire_bytes(wire, extents, extent_count(sent.kind) * sizeof *extents);
    measures_carry(wire, &sent.measures);
    struct flow *flow = flow_of(member, sent.layer, sent.kind);
    if (extent_count(sent.kind))
        extents_widen(flow->extents, extents);
    if (flow->measures.totals.calls) {
        measures_merge(&flow->measures, &sent.measures);
        measures_clear(&sent.measures);
    } else {
        flow->measures = sent.measures;
    }
    return sent.next;
}

void members_receive(struct wire *wire, struct tally *members)
{
    size_t count = 0;
    for (WIRE(wire, count); count; count--) {
        struct sent_member sent = {0};
        WIRE(wire, sent);
        const char *name = wire->message->str + wire->received;
        wire->received += sent.name_bytes + sent.file_bytes;
        struct member *member = tally_find(members, sent.key);
        if (!member)
            member = member_add(members, sent.key, name,
                                sent.file_bytes ? name + sent.name_bytes : NULL, sent.class);
        for (bool has_more = sent.has_flows; has_more;)
            has_more = receive_flow(wire, member);
    }
}

static enum call_kind kind_called(const char *name)
{
    enum call_kind kind = 0;
    while (kind < KIND_OTHER && strcmp(call_kind_name(kind), name) != 0)
        kind++;
    return kind;
}

struct tally members_of(const struct stats *stats, enum field field)
{
    struct tally members = {0};
    for (size_t i = 0; i < stats->groups.count; i++) {
        const struct group *group = stats->groups.entries[i].value;
        const struct group_value *name = group_value(stats, group, field);
        const char *layer = group_value(stats, group, FIELD_LAYER)->text;
        enum call_kind kind = kind_called(group_value(stats, group, FIELD_KIND)->text);
        if (!name->text || kind == KIND_OTHER)
            continue;
        struct member *member = tally_find(&members, name->key);
        if (!member)
            member = member_add(&members, name->key, name->text, NULL, FILE_DATA);
        struct measures totals = group->measures;
        totals.details = NULL;
        measures_merge(&flow_of(member, layer_named(layer, strlen(layer)), kind)->measures,
                       &totals);
    }
    return members;
}
