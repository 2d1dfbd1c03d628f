/* Two threads talk to themselves. Their sends are complete at once, and so share one handle. */
#include "checked.h"

#include <pthread.h>

static pthread_barrier_t both;

static void *talk(void *argument)
{
    int count = *(int *)argument, out[2] = {0}, in[2];
    for (int i = 0; i < 500; i++) {
        MPI_Request requests[2];
        OK(MPI_Irecv(in, count, MPI_INT, 0, count, MPI_COMM_WORLD, &requests[0]));
        OK(MPI_Isend(out, count, MPI_INT, 0, count, MPI_COMM_WORLD, &requests[1]));
        pthread_barrier_wait(&both);
        OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    }
    return NULL;
}

int main(void)
{
    int provided;
    pthread_t other;
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    CHECK(provided == MPI_THREAD_MULTIPLE && pthread_barrier_init(&both, NULL, 2) == 0);
    int one = 1;
    CHECK(pthread_create(&other, NULL, talk, &one) == 0);
    talk(&(int){2});
    CHECK(pthread_join(other, NULL) == 0);
    OK(MPI_Finalize());
    return 0;
}
