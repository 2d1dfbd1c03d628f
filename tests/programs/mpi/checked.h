#pragma once

#include "check.h"

#include <mpi.h>

#define OK(call) CHECK((call) == MPI_SUCCESS)

static inline int start(void)
{
    int rank;
    OK(MPI_Init(NULL, NULL));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    return rank;
}

static inline MPI_File create(MPI_Comm comm, const char *name, MPI_Info info)
{
    MPI_File file;
    OK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
    return file;
}
