/* Stands in for an old MPI library, whose MPI_Scatterv crashes once a count overflows. */
#include <signal.h>

int MPI_Scatterv(void);

int MPI_Scatterv(void)
{
    return raise(SIGSEGV);
}
