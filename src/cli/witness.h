/* Terminals, launchers and batch systems signal a whole job, and others signal `run` alone. Only
 * the latter must be passed on. An idle process beside the command tells which it was. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* -1 if there is none, and then it has seen nothing */
    int socket;
};

struct witness witness_start(void);
bool witness_saw(struct witness witness, int signal);
void witness_dismiss(struct witness witness);
