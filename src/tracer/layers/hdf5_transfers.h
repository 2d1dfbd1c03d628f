/* What a read or write of a dataset or attribute moves, and how. */
#pragma once

#include "tracer/layers/hdf5_selections.h"

/* In both, what cannot be known is NO_VALUE. */
struct hdf5_element {
    int64_t type; /* see hdf5_type in hdf5.types */
    int64_t size;
};

struct hdf5_transfer {
    struct hdf5_element element;
    const struct hdf5_selection *selection; /* in the file; may be NULL */
    int64_t elements, bytes;
    struct argument filters;
    int64_t collective_asked; /* NO_VALUE unless the file is parallel */
};

struct hdf5_outcome {
    int64_t collective_used, io_mode, fallback_cause;
};

/* The arguments of H5Dread and H5Dwrite. */
struct hdf5_request {
    hid_t dataset, type, memory_space, file_space, list;
};

/* Those of H5Dread_multi and H5Dwrite_multi. */
struct hdf5_requests {
    size_t count;
    const hid_t *datasets, *types, *memory_spaces, *file_spaces;
    hid_t list;
};

struct hdf5_element hdf5_element_of(struct hdf5 *hdf5, hid_t type);

/* These also give the call its names. */
struct hdf5_transfer hdf5_use_dataset(struct call *call, struct hdf5 *hdf5,
                                      struct hdf5_request request);
struct hdf5_transfer hdf5_use_attribute_data(struct call *call, struct hdf5 *hdf5, hid_t attribute,
                                             hid_t type);

/* After a transfer that succeeded. */
struct hdf5_outcome hdf5_outcome_of(struct hdf5 *hdf5, hid_t list, int64_t collective_asked);
int64_t hdf5_chunk_bytes(struct hdf5 *hdf5, hid_t dataset, const int64_t *offset);

/* One dataset's share of a call on many. */
struct hdf5_part {
    struct name *file, *object;
    struct hdf5_transfer transfer;
    struct hdf5_outcome outcome;
};

/* They are worked out before the call, because nothing may be asked after a failure. */
struct hdf5_parts {
    struct hdf5_part *each;
    size_t count;
    int64_t bytes, collective_asked;
};

typedef void hdf5_part_recorder(const struct call *parent, const struct hdf5_part *part);

struct hdf5_parts hdf5_use_datasets(struct call *call, struct hdf5 *hdf5,
                                    struct hdf5_requests requests);
/* Frees the parts too. */
void hdf5_record_parts(const struct call *call, struct hdf5_parts parts,
                       struct hdf5_outcome outcome, hdf5_part_recorder *record);
