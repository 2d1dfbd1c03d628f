/* What the programs that measure one library's calls share. Each is run as
 *
 *   PROGRAM FILE ROUNDS
 *
 * and makes one small write per round on each rank, to a file of the rank's own. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 8, ROWS = 512 };

struct job {
    char path[4096];
    long rounds;
    double values[CELLS];
};

#define NEED(condition) need(condition, #condition)

static inline void need(int holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", condition);
        exit(1);
    }
}

static inline struct job start_job(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    NEED(argc == 3);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct job job = {.rounds = atol(argv[2]), .values = {1, 2, 3, 4, 5, 6, 7, 8}};
    snprintf(job.path, sizeof job.path, "%s.%d", argv[1], rank);
    return job;
}
