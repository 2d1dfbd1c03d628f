/* Two ranks use each kind of MPI-IO, on a file for each. */
#include "checked.h"

/* OMPIO never completes a non-blocking read that passes the end of the file. */
#ifdef OPEN_MPI
enum { LATE_READ = 20 };
#else
enum { LATE_READ = 50 };
#endif

static int rank, data[1024];

static void views(void)
{
    MPI_Info info;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "cb_nodes", "1"));
    MPI_File file = create(MPI_COMM_WORLD, "views", info);
    OK(MPI_Info_free(&info));
    OK(MPI_File_set_atomicity(file, 0));

    MPI_Datatype every_other, run, turns, part;
    OK(MPI_Type_vector(32, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_contiguous(16, MPI_INT, &run));
    OK(MPI_Type_create_resized(run, 0, 128, &turns));
    OK(MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){8, 4}, (int[]){0, 4 * rank}, MPI_ORDER_C,
                                MPI_DOUBLE, &part));
    OK(MPI_Type_commit(&every_other));
    OK(MPI_Type_commit(&turns));
    OK(MPI_Type_commit(&part));

    OK(MPI_File_set_view(file, 1000 + 64 * rank, MPI_INT, turns, "native", MPI_INFO_NULL));
    OK(MPI_File_write_all(file, data, 1, every_other, MPI_STATUS_IGNORE));
    OK(MPI_File_write(file, data, 4, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_seek(file, -19, MPI_SEEK_CUR));
    OK(MPI_File_read(file, data, 2, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_set_view(file, 2048, MPI_DOUBLE, part, "native", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 4, data, 8, MPI_DOUBLE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    OK(MPI_Type_free(&every_other));
    OK(MPI_Type_free(&run));
    OK(MPI_Type_free(&turns));
    OK(MPI_Type_free(&part));
}

static void later(void)
{
    MPI_File file = create(MPI_COMM_WORLD, "later", MPI_INFO_NULL);
    MPI_Request requests[12];
    for (int i = 0; i < 12; i++)
        OK(MPI_File_iwrite_at(file, 16 * (12 * rank + i), data, 4, MPI_INT, &requests[i]));
    int index;
    OK(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE));
    OK(MPI_Waitall(12, requests, MPI_STATUSES_IGNORE));
    OK(MPI_File_write_at_all_begin(file, 400 + 8 * rank, data, 2, MPI_INT));
    OK(MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE));
    OK(MPI_File_write_ordered(file, data, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

/* Returns what the library says that a non-blocking read past the end has moved. */
static int alone(void)
{
    MPI_File file = create(MPI_COMM_SELF, "alone", MPI_INFO_NULL);
    MPI_Status status;
    MPI_Request request;
    int count;
    OK(MPI_File_write_shared(file, data, 60, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_write_shared(file, data, 40, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_seek(file, -30, MPI_SEEK_END));
    OK(MPI_File_read(file, data, 50, MPI_BYTE, &status));
    OK(MPI_Get_count(&status, MPI_BYTE, &count));
    CHECK(count == 30);
    OK(MPI_File_read_at(file, 200, data, 50, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_iread_at(file, 80, data, LATE_READ, MPI_BYTE, &request));
    for (int is_done = 0; !is_done;)
        OK(MPI_Test(&request, &is_done, &status));
    OK(MPI_Get_count(&status, MPI_BYTE, &count));
    CHECK(MPI_File_write_at(file, 0, data, 1, MPI_DATATYPE_NULL, &status) != MPI_SUCCESS);
    OK(MPI_File_close(&file));

    OK(MPI_File_open(MPI_COMM_SELF, "alone", MPI_MODE_WRONLY | MPI_MODE_APPEND, MPI_INFO_NULL,
                     &file));
    OK(MPI_File_write(file, data, 1, MPI_DOUBLE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    CHECK(MPI_File_open(MPI_COMM_SELF, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    return count;
}

int main(void)
{
    rank = start();
    views();
    later();
    if (rank == 0)
        printf("%d\n", alone());
    MPI_File file = create(MPI_COMM_WORLD, "ufs:prefixed", MPI_INFO_NULL);
    OK(MPI_File_close(&file));
    OK(MPI_Finalize());
    return 0;
}
