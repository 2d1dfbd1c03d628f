/* Three ranks talk, mostly on a communicator in which their order is reversed. */
#include "checked.h"

static int rank, data[64], more[64];
static MPI_Comm reversed;

static void from_first_to_last(void)
{
    MPI_Request requests[3];
    OK(MPI_Ssend(data, 3, MPI_INT, 0, 1, reversed));
    for (int i = 0; i < 3; i++)
        OK(MPI_Isend(data, 2, MPI_INT, 0, 2 + i, reversed, &requests[i]));
    OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Send_init(data, 1, MPI_DOUBLE, 0, 5, reversed, requests));
    for (int i = 0; i < 2; i++) {
        OK(MPI_Start(requests));
        OK(MPI_Wait(requests, MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(requests));
}

static void at_last(void)
{
    MPI_Request request;
    MPI_Message message;
    int count, index;
    OK(MPI_Recv(data, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE));
    OK(MPI_Irecv(data, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &request));
    OK(MPI_Waitsome(1, &request, &count, &index, MPI_STATUSES_IGNORE));
    OK(MPI_Mprobe(MPI_ANY_SOURCE, 3, reversed, &message, MPI_STATUS_IGNORE));
    OK(MPI_Mrecv(data, 2, MPI_INT, &message, MPI_STATUS_IGNORE));
    OK(MPI_Recv(data, 2, MPI_INT, 2, 4, reversed, MPI_STATUS_IGNORE));
    OK(MPI_Recv_init(data, 1, MPI_DOUBLE, 2, 5, reversed, &request));
    for (int i = 0; i < 2; i++) {
        OK(MPI_Startall(1, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(&request));
    OK(MPI_Irecv(data, 1, MPI_INT, 1, 99, reversed, &request));
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void collectives(void)
{
    MPI_Request request;
    OK(MPI_Bcast(data, 5, MPI_INT, 0, reversed));
    OK(MPI_Iallreduce(MPI_IN_PLACE, data, 2, MPI_INT, MPI_MAX, reversed, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    if (rank == 0)
        OK(MPI_Gatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, more, (int[]){1, 2, 3}, (int[]){0, 1, 3},
                       MPI_INT, 0, MPI_COMM_WORLD));
    else
        OK(MPI_Gatherv(data, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0,
                       MPI_COMM_WORLD));
}

static void on_a_ring(void)
{
    MPI_Comm ring;
    OK(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring));
    OK(MPI_Neighbor_allgather(data, 3, MPI_INT, more, 3, MPI_INT, ring));
#if MPI_VERSION >= 4
    MPI_Request request;
    OK(MPI_Allreduce_init(data, more, 5, MPI_INT, MPI_SUM, ring, MPI_INFO_NULL, &request));
    for (int i = 0; i < 2; i++) {
        OK(MPI_Start(&request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    OK(MPI_Request_free(&request));
    OK(MPI_Isendrecv(data, 1, MPI_INT, (rank + 1) % 3, 9, more, 1, MPI_INT, MPI_ANY_SOURCE,
                     MPI_ANY_TAG, ring, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
#endif
    OK(MPI_Comm_free(&ring));
}

static void communicators(void)
{
    MPI_Comm copy, half, between, merged;
    OK(MPI_Comm_dup(reversed, &copy));
    OK(MPI_Comm_split(copy, rank == 1, 0, &half));
    OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank == 1 ? 2 : 1, 7, &between));
    if (rank != 2)
        OK(MPI_Sendrecv_replace(data, 1, MPI_INT, rank, 8, rank, 8, between, MPI_STATUS_IGNORE));
    OK(MPI_Intercomm_merge(between, rank == 1, &merged));
    OK(MPI_Comm_free(&merged));
    OK(MPI_Comm_free(&between));
    OK(MPI_Comm_free(&half));
    OK(MPI_Comm_free(&copy));
}

int main(void)
{
    rank = start();
    OK(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed));
    if (rank == 0)
        from_first_to_last();
    if (rank == 2)
        at_last();
    collectives();
    communicators();
    on_a_ring();
    OK(MPI_Comm_free(&reversed));
    OK(MPI_Finalize());
    return 0;
}
