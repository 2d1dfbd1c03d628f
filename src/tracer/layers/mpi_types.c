#include "tracer/layers/mpi_types.h"

#include "generated/mpi.h"
#include "tracer/heap.h"
#include "tracer/modules.h"

#include <dlfcn.h>

enum combiner {
    NAMED = 101,
    DUP,
    CONTIGUOUS,
    VECTOR,
    HVECTOR,
    INDEXED,
    HINDEXED,
    INDEXED_BLOCK,
    HINDEXED_BLOCK,
    STRUCT,
    SUBARRAY,
    DARRAY,
    F90_REAL,
    F90_COMPLEX,
    F90_INTEGER,
    RESIZED,
    VALUE_INDEX,
};

enum { MAX_NAME_BYTES = 128, MAX_CONTENTS = 40, MAX_NESTING = 8, MAX_LISTED = 8 };

#define KIND(name, number) {name, number},
static const struct {
    char name[30];
    uint16_t number;
} kinds[] = {EACH_mpi_datatype(KIND)};

struct objects datatypes = NO_OBJECTS;
static const struct datatype unknown = {.size = NO_VALUE, .kind = NO_VALUE};

struct envelope {
    int64_t combiner;
    int64_t integers, addresses, large_counts, types;
};

static int64_t standard_combiner(int native)
{
    /* Open MPI's order. MPICH's is the same, from 1. */
    static const uint8_t combiners[] = {
        NAMED,    DUP,         CONTIGUOUS,    VECTOR,  HVECTOR,        HVECTOR,    INDEXED,
        HINDEXED, HINDEXED,    INDEXED_BLOCK, STRUCT,  STRUCT,         SUBARRAY,   DARRAY,
        F90_REAL, F90_COMPLEX, F90_INTEGER,   RESIZED, HINDEXED_BLOCK, VALUE_INDEX};
    if (mpi.abi.kind == STANDARD_ABI)
        return native;
    size_t index = (size_t)native - (mpi.abi.kind == MPICH);
    return index < COUNT_OF(combiners) ? combiners[index] : NO_VALUE;
}

/* The plain query is an error for a type that a large-count function made. */
static struct envelope envelope_of(uintptr_t type)
{
    struct envelope envelope = {0};
    int counts[3], combiner;
    if (ASK(Type_get_envelope_c, type, AT(envelope.integers), AT(envelope.addresses),
            AT(envelope.large_counts), AT(envelope.types), AT(combiner)))
        envelope.combiner = standard_combiner(combiner);
    else if (ASK(Type_get_envelope, type, AT(counts[0]), AT(counts[1]), AT(counts[2]),
                 AT(combiner)))
        envelope =
            (struct envelope){standard_combiner(combiner), counts[0], counts[1], 0, counts[2]};
    else
        envelope.combiner = NO_VALUE;
    return envelope;
}

static int64_t kind_of(uintptr_t type)
{
    int64_t combiner = envelope_of(type).combiner;
    char name[MAX_NAME_BYTES];
    int length;
    if (combiner != NAMED)
        return combiner;
    if (ASK(Type_get_name, type, AT(name), AT(length)))
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (strcmp(kinds[i].name, name) == 0)
                return kinds[i].number;
    return NO_VALUE;
}

const struct datatype *datatype_learn(uintptr_t argument)
{
    uintptr_t handle = mpi_handle(argument);
    int64_t size;
    if (!handle || handle == mpi.abi.datatype_null || !ASK(Type_size_x, handle, AT(size)))
        return &unknown;
    struct datatype learnt = {handle, size, kind_of(handle)};
    /* Another thread may be reading the one that is there. */
    struct datatype *type = objects_get(&datatypes, handle);
    if (type)
        return memcpy(type, &learnt, sizeof learnt);
    if (!(type = tracer_allocate(sizeof *type)))
        return &unknown;
    *type = learnt;
    objects_put(&datatypes, type);
    return type;
}

void datatype_forget(uintptr_t handle)
{
    tracer_free(objects_take(&datatypes, handle));
}

static bool is_predefined(uintptr_t handle)
{
    if (mpi.abi.kind == MPICH)
        return handle >> 24 == 0x4c || handle - 0x8c000000 <= 4;
    if (mpi.abi.kind == STANDARD_ABI)
        return handle >> 8 == mpi.abi.datatype_null >> 8;
    struct module module;
    Dl_info symbol;
    return handle != mpi.abi.datatype_null && module_at(handle, &module) &&
           dladdr((void *)handle, &symbol) && symbol.dli_saddr == (void *)handle &&
           strncmp(symbol.dli_sname, "ompi_mpi_", strlen("ompi_mpi_")) == 0;
}

const struct datatype *datatype_if_predefined(uintptr_t handle)
{
    return is_predefined(handle) ? datatype_learn(handle) : &unknown;
}

bool datatype_is_dense(const struct datatype *type)
{
    int64_t start, extent, true_start, true_extent;
    return type->size > 0 && ASK(Type_get_extent_x, type->handle, AT(start), AT(extent)) &&
           extent == type->size &&
           ASK(Type_get_true_extent_x, type->handle, AT(true_start), AT(true_extent)) &&
           !true_start && true_extent == type->size;
}

/* Descriptions */

/* A constructor's arguments: i an int, n a count, a an address, o an order, t a type. Capitals are
 * lists, whose length was given by the last # (a count) or d (an int). A - skips a list of ints. */
static const char layouts[][12] = {
    [DUP - NAMED] = "t",
    [CONTIGUOUS - NAMED] = "nt",
    [VECTOR - NAMED] = "nnnt",
    [HVECTOR - NAMED] = "nnat",
    [INDEXED - NAMED] = "#NNt",
    [HINDEXED - NAMED] = "#NAt",
    [INDEXED_BLOCK - NAMED] = "#nNt",
    [HINDEXED_BLOCK - NAMED] = "#nAt",
    [STRUCT - NAMED] = "#NAT",
    [SUBARRAY - NAMED] = "dNNNot",
    [DARRAY - NAMED] = "iidN--Iot",
    [F90_REAL - NAMED] = "ii",
    [F90_COMPLEX - NAMED] = "ii",
    [F90_INTEGER - NAMED] = "i",
    [RESIZED - NAMED] = "aat",
};

struct contents {
    struct envelope left; /* what has not been taken yet */
    const int *integer;
    const int64_t *address, *large_count;
    const void *types;
    int64_t types_taken;
};

static void describe(struct text *text, uintptr_t type, int nesting);

static int64_t take_number(struct contents *contents, char letter)
{
    if (contents->left.large_counts > 0 && strchr("#na", letter))
        return contents->left.large_counts--, *contents->large_count++;
    if (letter == 'a')
        return contents->left.addresses-- > 0 ? *contents->address++ : 0;
    return contents->left.integers-- > 0 ? *contents->integer++ : 0;
}

static void describe_item(struct text *text, struct contents *contents, char letter, int nesting)
{
    if (letter == 't' && contents->types_taken < contents->left.types)
        describe(text, mpi_handle_at(contents->types, contents->types_taken++), nesting + 1);
    else if (letter == 'o')
        text_add(text, take_number(contents, letter) == mpi.abi.order_c ? "C" : "FORTRAN");
    else
        text_add_number(text, take_number(contents, letter));
}

static void describe_list(struct text *text, struct contents *contents, char letter, int64_t length,
                          int nesting)
{
    text_add(text, "[");
    for (int64_t i = 0; i < length; i++) {
        text_add(text, i && i < MAX_LISTED ? "," : "");
        if (i < MAX_LISTED)
            describe_item(text, contents, letter, nesting);
        else if (letter != 't')
            take_number(contents, letter);
    }
    text_add(text, length > MAX_LISTED ? ",...]" : "]");
}

static void describe_contents(struct text *text, struct contents contents, int nesting)
{
    size_t start = text->length;
    int64_t length = 0;
    for (const char *letter = layouts[contents.left.combiner - NAMED]; *letter; letter++) {
        if (*letter == '#' || *letter == 'd') {
            length = take_number(&contents, *letter);
        } else if (*letter == '-') {
            for (int64_t i = 0; i < length; i++)
                take_number(&contents, 'i');
        } else {
            text_add(text, text->length > start ? "," : "");
            if (*letter < 'a')
                describe_list(text, &contents, (char)(*letter - 'A' + 'a'), length, nesting);
            else
                describe_item(text, &contents, *letter, nesting);
        }
    }
}

static bool describe_arguments(struct text *text, uintptr_t type, struct envelope sizes,
                               int nesting)
{
    int integers[MAX_CONTENTS];
    int64_t addresses[MAX_CONTENTS], large_counts[MAX_CONTENTS];
    uintptr_t types[MAX_CONTENTS];
    if (nesting > MAX_NESTING || text->cut || sizes.combiner > RESIZED ||
        sizes.integers + sizes.addresses + sizes.large_counts + sizes.types > MAX_CONTENTS)
        return false;
    if (!ASK(Type_get_contents_c, type, sizes.integers, sizes.addresses, sizes.large_counts,
             sizes.types, AT(integers), AT(addresses), AT(large_counts), AT(types)) &&
        !ASK(Type_get_contents, type, sizes.integers, sizes.addresses, sizes.types, AT(integers),
             AT(addresses), AT(types)))
        return false;
    describe_contents(text, (struct contents){sizes, integers, addresses, large_counts, types, 0},
                      nesting);
    for (int64_t i = 0; i < sizes.types; i++) {
        uintptr_t part = mpi_handle_at(types, i);
        int64_t combiner = envelope_of(part).combiner;
        if ((combiner > NAMED && combiner < F90_REAL) || combiner == RESIZED)
            ASK(Type_free, AT(part));
    }
    return true;
}

static void add_kind(struct text *text, int64_t kind)
{
    size_t i = 0;
    while (i < COUNT_OF(kinds) && kinds[i].number != kind)
        i++;
    text_add(text, i < COUNT_OF(kinds) ? kinds[i].name : "?");
}

static void describe(struct text *text, uintptr_t type, int nesting)
{
    struct envelope envelope = envelope_of(type);
    if (envelope.combiner <= NAMED) {
        add_kind(text, datatype_of(type)->kind);
        return;
    }
    add_kind(text, envelope.combiner);
    text_add(text, "(");
    text_add(text, describe_arguments(text, type, envelope, nesting) ? ")" : "...)");
}

struct argument datatype_description(const struct datatype *type, char *buffer)
{
    if (type->kind == NO_VALUE)
        return NO_ARGUMENT;
    struct text text = text_in(buffer, MAX_DESCRIPTION_BYTES);
    if (type->kind > VALUE_INDEX)
        add_kind(&text, type->kind);
    else
        describe(&text, type->handle, 0);
    return (struct argument){buffer, (uint32_t)text.length, BLOB_TEXT};
}
