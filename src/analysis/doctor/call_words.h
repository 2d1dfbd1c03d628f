/* Puts single calls into words, for the findings that are about one. */
#pragma once

#include "analysis/doctor/diagnosis.h"
#include "model/locks.h"

/* `H5Dwrite of /field in out.h5`. */
const char *say_call(struct diagnosis *diagnosis, const struct iotrail_event *call);
/* `an exclusive lock on bytes 0-4095`. */
const char *say_lock(struct diagnosis *diagnosis, const struct lock *lock);
/* `was killed by SIGSEGV`, to go before `in CALL`. */
const char *say_ending(struct diagnosis *diagnosis, const struct iotrail_process *process);

/* Makes the call the finding's subject, and adds a line for it and for each call around it. */
void add_call_stack(struct diagnosis *diagnosis, struct finding *finding,
                    const struct iotrail_event *call);
/* Adds a line with the versions of the libraries that the process called, if it has any. */
void add_versions(struct finding *finding, const struct iotrail_process *process);

/* The bytes that the call, or one around it, asked for: the most of them, or IOTRAIL_NONE. */
int64_t largest_request(const struct iotrail_event *call);
