/* As posix.c, for the rules that need several ranks or MPI-IO. */
#include "mpi_modes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define OK(call) CHECK((call) == MPI_SUCCESS)

static char buffer[MIB];

static MPI_File open_on(MPI_Comm comm, const char *path)
{
    MPI_File file;
    OK(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    return file;
}

/* The ranks take turns, every `piece` bytes. */
static MPI_File open_interleaved(int piece)
{
    MPI_Datatype bytes, turn;
    MPI_File file = open_on(MPI_COMM_WORLD, "data");
    OK(MPI_Type_contiguous(piece, MPI_BYTE, &bytes));
    OK(MPI_Type_create_resized(bytes, 0, (MPI_Aint)piece * size, &turn));
    OK(MPI_Type_commit(&turn));
    OK(MPI_File_set_view(file, (MPI_Offset)rank * piece, MPI_BYTE, turn, "native", MPI_INFO_NULL));
    return file;
}

/* Failures */

/* The leak, if there is one, is leaky_transport.c's. Only the sick run reaches a limit of 128. */
static void many_communicators(bool sick)
{
    for (int i = 0; i < (sick ? 300 : 60); i++) {
        MPI_Comm copy;
        OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
        OK(MPI_Comm_free(&copy));
    }
    FILE *results = fopen("results.txt", "a");
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(results);
}

static void unclosed_files(bool sick)
{
    for (int i = 0; i < 150; i++) {
        MPI_Comm copy;
        char name[64];
        snprintf(name, sizeof name, "step.%d", i);
        OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
        MPI_File file = open_on(copy, name);
        if (!sick)
            OK(MPI_File_close(&file));
        OK(MPI_Comm_free(&copy));
    }
}

/* Rank 0 holds a lock until it reads from the FIFO `go`. In atomic mode, rank 1's write needs it.
 */
static void held_lock(bool sick)
{
    MPI_File file = open_on(MPI_COMM_WORLD, "data");
    OK(MPI_File_set_atomicity(file, 1));
    int fd = open("data", O_RDWR), go = open("go", O_RDWR);
    struct flock range = {.l_type = F_WRLCK, .l_start = sick ? 0 : MIB, .l_len = 8192};
    if (rank == 0)
        CHECK(fcntl(fd, F_SETLK, &range) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && sick)
        CHECK(read(go, buffer, 1) == 1 && close(fd) == 0);
    if (rank == 1)
        OK(MPI_File_write_at(file, 4096, buffer, 1000, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

static void *reserve(size_t bytes, int protection)
{
    void *pages = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

/* The library copies from the buffer to join the pieces, and there is none. */
static void died_in_call(bool sick)
{
    MPI_File file = open_interleaved(KIB);
    void *data = sick && rank == 1 ? reserve(MIB, PROT_NONE) : buffer;
    OK(MPI_File_write_at_all(file, 0, data, 16 * KIB, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

static void failed_rank(bool sick)
{
    MPI_File file = open_interleaved(KIB);
    if (sick && rank == 1) {
        /* Until rank 0 is about to wait. */
        while (access("waiting", F_OK) != 0)
            usleep(10000);
        usleep(200000);
        abort();
    }
    if (rank == 0)
        CHECK(symlink("data", "waiting") == 0);
    OK(MPI_File_write_at_all(file, 0, buffer, 16 * KIB, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

/* Pages that are never touched need no memory, and /dev/null needs no disk. */
static void oversized_transfer(bool sick)
{
    MPI_Datatype mebibyte;
    int count = sick ? 2560 : 2047;
    OK(MPI_Type_contiguous(MIB, MPI_BYTE, &mebibyte));
    OK(MPI_Type_commit(&mebibyte));
    CHECK(symlink("/dev/null", "data") == 0);
    MPI_File file = open_on(MPI_COMM_WORLD, "data");
    MPI_File_write_at(file, 0, reserve((size_t)count * MIB, PROT_READ), count, mebibyte,
                      MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* Performance */

static void in_turns(bool sick, bool writes)
{
    enum { PIECE = 64, TOTAL = 1000 * PIECE };
    MPI_File file = open_interleaved(PIECE);
    OK(MPI_File_write_at_all(file, 0, buffer, TOTAL, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at_all(file, 0, buffer, sick ? 0 : TOTAL, MPI_BYTE, MPI_STATUS_IGNORE));
    for (int at = 0; sick && at < 5 * TOTAL; at += PIECE)
        OK(writes ? MPI_File_write_at(file, at, buffer, PIECE, MPI_BYTE, MPI_STATUS_IGNORE)
                  : MPI_File_read_at(file, at % TOTAL, buffer, PIECE, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

static void independent_writes(bool sick)
{
    in_turns(sick, true);
}

static void independent_reads(bool sick)
{
    in_turns(sick, false);
}

/* Alone, ompio writes each piece by itself, and ROMIO reads and writes all that lies between. */
static void strided_write(bool sick)
{
    MPI_File file = open_interleaved(256);
    OK(MPI_File_set_size(file, (MPI_Offset)size * MIB));
    OK((sick ? MPI_File_write_at : MPI_File_write_at_all)(file, 0, buffer, MIB, MPI_BYTE,
                                                          MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

static void write_own_file(const char *stem, int times, size_t bytes)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    int fd = open(name, O_CREAT | O_WRONLY, 0600);
    for (int i = 0; i < times; i++)
        CHECK(pwrite(fd, buffer, bytes, i * (off_t)bytes) == (ssize_t)bytes);
    close(fd);
}

static void imbalance(bool sick)
{
    write_own_file("data", !sick ? 20 : rank ? 1 : 20, MIB);
}

/* See slow_storage.c. */
static void straggler(bool sick)
{
    if (sick && rank == 1)
        CHECK(open("slow", O_RDONLY) == -1);
    write_own_file("data", 15, 4096);
}

static void same_input(bool sick)
{
    int fd = open("data", O_CREAT | O_RDWR, 0600);
    CHECK(ftruncate(fd, 20L * MIB * size) == 0);
    for (off_t i = 0; i < 20; i++)
        CHECK(pread(fd, buffer, MIB, (i + (sick ? 0 : 20 * rank)) * MIB) == MIB);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        MODE(many_communicators),
        MODE(unclosed_files),
        MODE(held_lock),
        MODE(died_in_call),
        MODE(oversized_transfer),
        MODE(independent_writes),
        MODE(independent_reads),
        MODE(strided_write),
        MODE(imbalance),
        MODE(straggler),
        MODE(same_input),
        MODE(failed_rank),
        {0},
    };
    return run_mode_on_ranks(modes, argc, argv);
}
