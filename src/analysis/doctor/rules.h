/* The rules. Each adds the findings that it can stand behind; doctor.c has the list. */
#pragma once

#include "analysis/doctor/diagnosis.h"

/* Of the files of one pattern, or of all the job's own. */
typedef void file_rule(struct diagnosis *diagnosis, const struct file_group *files);
/* The same, for reading and then for writing. */
typedef void transfer_rule(struct diagnosis *diagnosis, const struct file_group *files,
                           enum direction way);
typedef void job_rule(struct diagnosis *diagnosis);

/* rules_descriptors.c, rules_waits.c, rules_polling.c and rules_crashes.c: why a job failed */
job_rule descriptor_leaks, stopped_calls, long_waits, polling_loops, oversized_transfers;
/* stopped_calls decides which open calls are these. */
struct finding *died_in_call(struct diagnosis *diagnosis, struct open_state *state);
/* Of the ranks that ended by their own fault, the first; or NULL. */
const struct iotrail_process *first_failed_rank(const struct survey *survey);
struct finding *failed_rank(struct diagnosis *diagnosis, const struct iotrail_process *process);
bool has_crashed(const struct iotrail_process *process);

/* rules_requests.c: the shape of requests */
transfer_rule small_requests, random_requests, misaligned_requests, bulk_stdio;
file_rule redundant_reads;

/* rules_layers.c: what one layer makes of another's requests */
transfer_rule missing_collectives, shattered_calls;
file_rule collective_fallback, write_amplification, read_modify_write;
/* Whether several ranks move most of the bytes by independent MPI-IO. */
bool lacks_collectives(const struct file_group *files, enum direction way);
void advise_collectives(struct finding *finding, const struct origin *origin, enum direction way);

/* rules_metadata.c: calls that move no data */
file_rule reopening, frequent_syncs, lock_contention, metadata_time;
job_rule failed_lookups;

/* rules_balance.c: one rank against the rest */
transfer_rule straggler;
job_rule imbalance;

/* rules_errors.c: calls that did not do what they were asked */
transfer_rule failed_transfers;
file_rule short_writes, failed_locks;

/* What the rules on files share; in file_findings.c. */

enum { MANY_CALLS = 1000 };

/* `read` or `write`. */
const char *verb_of(enum direction way);
/* `out.h5`, `64 files out.#.h5` or `the job's 300 files`. */
const char *say_files(struct diagnosis *diagnosis, const struct file_group *files);

/* A finding about the calls of `measure`: they are its cost, which sets its severity, and its first
 * evidence says who made them. */
struct finding *add_file_finding(struct diagnosis *diagnosis, const char *code,
                                 const struct file_group *files, const struct measure *measure,
                                 const char *summary);

/* If these `calls` are most of a finding on small requests, that one names this, which becomes a
 * mere note. Call it before adding evidence. */
bool echo_small_requests(struct diagnosis *diagnosis, struct finding *finding,
                         const struct file_group *files, enum direction way, uint64_t calls);

/* Says that only this share of the time is lost. */
void scale_cost(struct diagnosis *diagnosis, struct finding *finding, double share);

/* Whether the files are on storage that other hosts share. */
bool is_remote(const struct file_group *files);
/* Whether it is no parallel job and the files are local, so that the page cache forgives most. */
bool is_plain_tool(const struct diagnosis *diagnosis, const struct file_group *files);

static inline uint64_t mean_bytes(const struct measure *measure)
{
    return measure->calls ? measure->bytes / measure->calls : 0;
}
