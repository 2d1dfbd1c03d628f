/* Never calls MPI_Init, so that a question about MPI_COMM_WORLD would end the job. */
#include "checked.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int number = 0;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm));
    OK(MPI_Bcast(&number, 1, MPI_INT, 1, comm));
    OK(MPI_Group_free(&group));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    return 0;
}
#endif
