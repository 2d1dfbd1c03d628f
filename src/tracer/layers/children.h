/* Starting programs, and learning how they ended. */
#pragma once

#include "tracer/call.h"
#include "tracer/environment.h"

#include <sys/wait.h>

/* From here on, another process may move the position of every file that is open. */
static inline void share_descriptors(struct process *process)
{
    process->era++;
}

void forking(const struct call *call);
/* In the child, begins its part of the trace. */
void forked(const struct call *call, pid_t result);

/* These tell the reader what was started, so that it can name a program that left no trace.
 * The first returns whether it said anything. */
bool executing(const struct call *call, const char *program);
void failed_to_execute(const struct call *call, bool was_announced);
void spawned(const struct call *call, pid_t child, const char *program, struct host_time when);

/* A process that was killed cannot say so, but its parent can. */
void reaped(const struct call *call, pid_t child, int status);
void reaped_with_information(const struct call *call, const siginfo_t *information);

/* system() and popen() pass on `environ`, which may have lost the tracer. */
struct lent_environment {
    char **own, **lent;
};
struct lent_environment lend_environment(void);
void restore_environment(struct lent_environment environment);
