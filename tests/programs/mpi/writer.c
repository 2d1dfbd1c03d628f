/* Each rank writes 8 bytes. Then it ends well, or as the argument says. */
#include "checked.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    int rank = start();
    MPI_File file = create(MPI_COMM_WORLD, "written", MPI_INFO_NULL);
    OK(MPI_File_write_at(file, 8 * rank, "12345678", 8, MPI_CHAR, MPI_STATUS_IGNORE));
    if (strcmp(ending, "crash") == 0) {
        MPI_Datatype row;
        OK(MPI_Type_contiguous(100, MPI_DOUBLE, &row));
        OK(MPI_Type_commit(&row));
        static double rows[300];
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 30, 1 << 30});
        MPI_File_write_at(file, 1 << 30, rows, 3, row, MPI_STATUS_IGNORE);
    }
    OK(MPI_File_close(&file));
    if (strcmp(ending, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    OK(MPI_Finalize());
    return 0;
}
