/* What each rank did in all, with neighbours folded if there are many. */
#pragma once

#include "report/heat.h"

/* Of one process. */
struct lane_use {
    struct heat_cell kinds[HEAT_KINDS]; /* of the outermost I/O calls */
    bool has_open_call;
};

struct lanes;

struct lanes *lanes_new(const struct frame *frame);
/* The hashes of some of the job's own files that it used. They come before its lanes_add. */
void lanes_add_files(struct lanes *lanes, const struct iotrail_process *process,
                     const GArray *files);
void lanes_add(struct lanes *lanes, const struct iotrail_process *process,
               const struct lane_use *use);
/* A folded row shows its busiest lane, so that one slow rank in thousands is seen. Frees `lanes`.
 */
struct table *lanes_finish(struct lanes *lanes);
