/* A program that finds a large-count function calls it, and since the tracer exports them it finds
 * them even where the library has none. Such a call goes to the plain function if its counts fit.
 */
#pragma once

#include "tracer/layers/mpi_values.h"

struct narrowing {
    int error;
    struct narrow_array *arrays;
    const void *request; /* where the call puts one that may go on reading the arrays */
};

void narrow_count(struct narrowing *narrowing, int64_t count);
/* Returns ints, under the type of the argument that they replace. */
const int64_t *narrow_array(struct narrowing *narrowing, const int64_t *array, int64_t length);
/* Returns `result`. */
int narrowed(struct narrowing *narrowing, int result);

/* The lengths of a collective's arrays: 0 where they are ignored. */
int group_length(uintptr_t comm);
int peers_length(uintptr_t comm);
int root_length(uintptr_t comm, int root);
