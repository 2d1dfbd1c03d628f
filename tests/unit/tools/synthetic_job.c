/* Writes the trace of a job that is too large to run here.
 *
 *   synthetic_job TRACE RANKS FILES TRANSFERS
 *
 * Each rank writes its share of FILES small files, and between them makes TRANSFERS transfers of
 * uneven sizes and times on one shared file, through MPI-IO.
 */
#include "../scripted_job.h"

#include <glib.h>

enum { STRIPE = 1 << 16, PHASES = 8, PHASE_NS = 1000000000, SMALL_FILE = 100 };

struct rank {
    struct scripted_job *job;
    struct writer_stream *stream;
    GRand *random;
    int number;
    int64_t now;
};

static struct scripted_call timed(struct rank *rank, struct scripted_call call)
{
    call.start = rank->now + g_rand_int_range(rank->random, 0, 20000);
    call.end = rank->now = call.start + g_rand_int_range(rank->random, 1000, 400000);
    return call;
}

static void write_small_file(struct rank *rank, int64_t file)
{
    g_autofree char *path = g_strdup_printf("/scratch/run/part.%06ld", file);
    static const enum scripted_function steps[] = {SCRIPT_OPEN, SCRIPT_PWRITE, SCRIPT_CLOSE};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct scripted_call call = {steps[i], path, .words = {3, 0, SMALL_FILE + file % 1000}};
        scripted_add(rank->job, rank->stream, timed(rank, call), NULL);
    }
}

static void transfer(struct rank *rank, int64_t number, bool reads)
{
    int64_t offset = (number * rank->job->size + rank->number) * STRIPE;
    int64_t bytes = STRIPE >> g_rand_int_range(rank->random, 0, 6);
    struct scripted_call inner =
        timed(rank, (struct scripted_call){reads ? SCRIPT_PREAD : SCRIPT_PWRITE,
                                           "/scratch/run/shared", .words = {4, offset, bytes, 1}});
    struct scripted_call outer = inner;
    outer.function = reads ? SCRIPT_FILE_READ : SCRIPT_FILE_WRITE;
    scripted_add(rank->job, rank->stream, outer, &inner);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int ranks = (int)g_ascii_strtoll(argv[2], NULL, 10);
    int64_t files = g_ascii_strtoll(argv[3], NULL, 10);
    int64_t transfers = g_ascii_strtoll(argv[4], NULL, 10);
    struct scripted_job job = scripted_job_new(argv[1], ranks, "posix,mpiio");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int number = 0; number < ranks; number++) {
        struct rank rank = {&job, scripted_rank(&job, number), random, number, 0};
        for (int64_t i = 0; i < transfers; i++) {
            int64_t phase = i * PHASES / transfers;
            rank.now = MAX(rank.now, phase * PHASE_NS + (int64_t)number * PHASE_NS / 2 / ranks);
            transfer(&rank, i, phase == 0);
        }
        for (int64_t file = number; file < files; file += ranks)
            write_small_file(&rank, file);
        writer_close_stream(rank.stream);
    }
    scripted_job_finish(&job);
    return 0;
}
