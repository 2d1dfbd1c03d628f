#include "tracer/layers/mpi_narrowing.h"

#include "tracer/handles.h"
#include "tracer/heap.h"

struct narrow_array {
    struct narrow_array *next;
    int items[];
};

void narrow_count(struct narrowing *narrowing, int64_t count)
{
    if (count != (int)count)
        narrowing->error = mpi_error_code(ERR_COUNT);
}

const int64_t *narrow_array(struct narrowing *narrowing, const int64_t *array, int64_t length)
{
    if (!array || length <= 0 || narrowing->error)
        return array;
    struct narrow_array *copy = tracer_allocate(sizeof *copy + (size_t)length * sizeof(int));
    if (!copy) {
        narrowing->error = mpi_error_code(ERR_NO_MEM);
        return NULL;
    }
    copy->next = narrowing->arrays;
    narrowing->arrays = copy;
    for (int64_t i = 0; i < length; i++) {
        narrow_count(narrowing, array[i]);
        copy->items[i] = (int)array[i];
    }
    return (const void *)copy->items;
}

int narrowed(struct narrowing *narrowing, int result)
{
    /* A request's arrays are kept until the library gives its handle to another such request. */
    static struct handles arrays_in_use = {.value_size = sizeof(struct narrow_array *)};
    struct narrow_array *unused = narrowing->arrays;
    if (unused && narrowing->request && !result) {
        uintptr_t request = mpi_handle_at(narrowing->request, 0);
        unused = NULL;
        handles_take(&arrays_in_use, request, &unused);
        handles_put(&arrays_in_use, request, &narrowing->arrays);
    }
    while (unused) {
        struct narrow_array *next = unused->next;
        tracer_free(unused);
        unused = next;
    }
    return result;
}

static bool is_inter(uintptr_t comm)
{
    int answer;
    return mpi_handle(comm) != mpi.abi.comm_null && ASK(Comm_test_inter, comm, AT(answer)) &&
           answer;
}

int group_length(uintptr_t comm)
{
    int size;
    return mpi_handle(comm) != mpi.abi.comm_null && ASK(Comm_size, comm, AT(size)) ? size : 0;
}

int peers_length(uintptr_t comm)
{
    int size;
    return is_inter(comm) && ASK(Comm_remote_size, comm, AT(size)) ? size : group_length(comm);
}

int root_length(uintptr_t comm, int root)
{
    int own_rank = mpi.abi.root;
    if (group_length(comm) && !is_inter(comm))
        ASK(Comm_rank, comm, AT(own_rank));
    return root == own_rank ? peers_length(comm) : 0;
}
