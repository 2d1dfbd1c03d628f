/* Uses large-count functions because it finds them, as mpi4py does. */
#include "checked.h"

#if MPI_VERSION < 4
#define OPTIONAL __attribute__((weak)) int
OPTIONAL MPI_Type_indexed_c(MPI_Count, const MPI_Count *, const MPI_Count *, MPI_Datatype,
                            MPI_Datatype *);
OPTIONAL MPI_File_write_at_c(MPI_File, MPI_Offset, const void *, MPI_Count, MPI_Datatype,
                             MPI_Status *);
OPTIONAL MPI_Iallgatherv_c(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *,
                           const MPI_Aint *, MPI_Datatype, MPI_Comm, MPI_Request *);
#endif

int main(void)
{
    int rank = start(), own[2] = {rank + 10, rank + 20}, all[4] = {0};
    MPI_Request request;
    MPI_Count counts[] = {1, 2};
    MPI_Aint displacements[] = {3, 0};
    OK(MPI_Iallgatherv_c(own, rank + 1, MPI_INT, all, counts, displacements, MPI_INT,
                         MPI_COMM_WORLD, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(all[0] == 11 && all[1] == 21 && all[2] == 0 && all[3] == 10);

    MPI_Datatype type;
    OK(MPI_Type_indexed_c(2, counts, (MPI_Count[]){0, 2}, MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    OK(MPI_Type_free(&type));
    MPI_File file = create(MPI_COMM_WORLD, "large", MPI_INFO_NULL);
    OK(MPI_File_write_at_c(file, 16 * rank, all, 4, MPI_INT, MPI_STATUS_IGNORE));
#if MPI_VERSION < 4
    CHECK(MPI_File_write_at_c(file, 0, all, 1LL << 32, MPI_BYTE, MPI_STATUS_IGNORE) ==
          MPI_ERR_COUNT);
#endif
    OK(MPI_File_close(&file));
    OK(MPI_Finalize());
    return 0;
}
