/* Calls MPI if it finds it. With STAND_IN it is the serial library that some programs link. */
#include <stdio.h>

#ifdef STAND_IN
int MPI_Comm_rank(int comm, int *rank)
{
    *rank = comm + 1;
    return 0;
}
#else
__attribute__((weak)) int MPI_Comm_rank(int comm, int *rank);

int main(void)
{
    int rank = -1;
    int error = MPI_Comm_rank(6, &rank);
    printf("%s %d\n", error ? "error" : "success", rank);
    return 0;
}
#endif
