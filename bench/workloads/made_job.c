/* Writes the trace of a job that is too large to run here, with the real encoder.
 *
 *   made_job TRACE RANKS CALLS [halo]
 *
 * In each step a rank writes blocks of a shared file, and a line of its own log. With `halo` it
 * also exchanges messages with its neighbours, and then reads what one of them wrote. */
#include "format/writer.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS_PER_HOST = 100, BLOCK = 65536, LINE = 80, CALLS_PER_STEP = 10, STEP_NS = 1000000 };
enum { SHARED_FD = 3, LOG_FD = 4, WORLD = 1 };
enum function { OPEN, CLOSE, PREAD, PWRITE, SEND, RECEIVE, FUNCTION_COUNT };

#define TRANSFER "\tret:int@bytes\tfd:int@fd\tcount:int@request\toffset:int@offset"

static const char *const signatures[FUNCTION_COUNT] = {
    "posix\topen\topen\tret:int@new_fd",
    "posix\tclose\tclose\tret:int\tfd:int@fd",
    "posix\tpread\tread" TRANSFER,
    "posix\tpwrite\twrite" TRANSFER,
    "mpi\tMPI_Send\tsend\tret:int\tcomm:int@comm\tdest:int@send_peer\ttag:int@send_tag",
    "mpi\tMPI_Recv\treceive\tret:int\tcomm:int@comm\tsource:int@receive_peer\ttag:int@receive_tag",
};
static const unsigned word_counts[FUNCTION_COUNT] = {1, 2, 4, 4, 4, 4};

struct job {
    struct writer *writer;
    const struct writer_site *sites[FUNCTION_COUNT];
    int64_t ranks, steps;
    bool has_halo;
};

struct rank {
    const struct job *job;
    struct writer_stream *stream;
    int64_t number, time;
    uint64_t random;
    struct written_name shared, log;
};

/* Durations vary, as real ones do; they are most of a trace's size. */
static void add(struct rank *rank, enum function function, struct written_name file,
                const int64_t *words)
{
    rank->random = rank->random * 6364136223846793005 + 1442695040888963407;
    int64_t start = rank->time + 1000;
    rank->time = start + 20000 + (int64_t)(rank->random >> 51);
    writer_add(rank->stream, &(struct written_call){
                                 .site = rank->job->sites[function],
                                 .file = file,
                                 .start = start,
                                 .end = rank->time,
                                 .state = CALL_RETURNED,
                                 .words = words,
                                 .word_count = word_counts[function],
                             });
}

static void add_step(struct rank *rank, int64_t step)
{
    const struct job *job = rank->job;
    int64_t blocks = CALLS_PER_STEP - (job->has_halo ? 6 : 1);
    int64_t left = (rank->number + job->ranks - 1) % job->ranks;
    int64_t right = (rank->number + 1) % job->ranks;
    int64_t first = (step * job->ranks + rank->number) * blocks;
    rank->time = (step + 1) * STEP_NS;
    for (int64_t block = first; block < first + blocks; block++)
        add(rank, PWRITE, rank->shared, (int64_t[]){BLOCK, SHARED_FD, BLOCK, block * BLOCK});
    add(rank, PWRITE, rank->log, (int64_t[]){LINE, LOG_FD, LINE, step * LINE});
    if (!job->has_halo)
        return;
    for (enum function function = SEND; function <= RECEIVE; function++) {
        add(rank, function, (struct written_name){0}, (int64_t[]){0, WORLD, left, 0});
        add(rank, function, (struct written_name){0}, (int64_t[]){0, WORLD, right, 0});
    }
    int64_t offset = (step * job->ranks + right) * blocks * BLOCK;
    add(rank, PREAD, rank->shared, (int64_t[]){BLOCK, SHARED_FD, BLOCK, offset});
}

static void add_rank(const struct job *job, int number)
{
    g_autofree char *host = g_strdup_printf("node%04d", number / RANKS_PER_HOST);
    g_autofree char *log = g_strdup_printf("/scratch/run/log.%d", number);
    g_autofree char *rank_text = g_strdup_printf("%d", number);
    g_autofree char *size_text = g_strdup_printf("%d", (int)job->ranks);
    int pid = 1000 + number % RANKS_PER_HOST;
    struct writer_process *process = writer_process(job->writer, host, pid);
    writer_facts(process, 0,
                 (const char *[]){"rank", rank_text, "size", size_text, "mpi", "Made MPI", "layers",
                                  "posix,mpi", "exe", "/home/app", "arg", "./app", NULL});
    struct rank rank = {
        .job = job,
        .stream = writer_stream(process, pid),
        .number = number,
        .random = (uint64_t)number,
        .shared = {.text = "/scratch/run/shared", .slot = SHARED_FD + 1},
        .log = {.text = log, .slot = LOG_FD + 1},
    };
    add(&rank, OPEN, rank.shared, (int64_t[]){SHARED_FD});
    add(&rank, OPEN, rank.log, (int64_t[]){LOG_FD});
    for (int64_t step = 0; step < job->steps; step++)
        add_step(&rank, step);
    add(&rank, CLOSE, rank.shared, (int64_t[]){0, SHARED_FD});
    add(&rank, CLOSE, rank.log, (int64_t[]){0, LOG_FD});
    writer_close_stream(rank.stream);
    writer_facts(process, rank.time, (const char *[]){"exit", "0", NULL});
}

int main(int argc, char **argv)
{
    struct job job = {.ranks = argc > 3 ? strtol(argv[2], NULL, 10) : 0, .has_halo = argc > 4};
    if (job.ranks < 1) {
        fputs("usage: made_job TRACE RANKS CALLS [halo]\n", stderr);
        return 2;
    }
    job.steps = strtoll(argv[3], NULL, 10) / job.ranks / CALLS_PER_STEP;
    g_autofree char *error = NULL;
    job.writer = writer_new(argv[1], 1000, &error);
    if (job.writer) {
        for (int i = 0; i < FUNCTION_COUNT; i++)
            job.sites[i] = writer_site(job.writer, signatures[i], "/home/app", 0x1000 + i, NULL, 0);
        for (int number = 0; number < job.ranks; number++)
            add_rank(&job, number);
        error = writer_finish(job.writer);
    }
    if (error)
        fprintf(stderr, "%s\n", error);
    return error != NULL;
}
