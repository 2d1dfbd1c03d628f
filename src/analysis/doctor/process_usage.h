/* Gathers how one process used its files. */
#pragma once

#include "analysis/doctor/usage.h"

struct process_usage;

/* What it gathers goes into `usage`, when process_usage_end frees it. */
struct process_usage *process_usage_begin(struct usage *usage,
                                          const struct iotrail_process *process);
void process_usage_add(struct process_usage *gathered, const struct iotrail_event *event,
                       const struct traits *traits, int64_t request);
void process_usage_end(struct process_usage *gathered);
