/* A program of several modes that runs on several ranks. */
#pragma once

#include "modes.h"

#include <mpi.h>

static int rank, size;

static inline int run_mode_on_ranks(const struct mode *modes, int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run_mode(modes, argc, argv);
    return MPI_Finalize();
}
