/* Replays all processes' steps so that causes come before their effects, and otherwise by time. On
 * the way it tells whether one moment happens before another. */
#pragma once

#include "model/happens_before_actors.h"
#include "model/happens_before_clock.h"
#include "model/happens_before_log.h"

struct replay;

struct replay *replay_new(struct step_log *log, const struct actors *actors);
/* Returns how many receives and collectives went on without a partner. */
uint64_t replay_free(struct replay *replay);

/* The analysis's next step and the image that took it; NULL at the end. The order is the same each
 * time. */
const struct step *replay_next(struct replay *replay, const struct iotrail_process **process);

/* The present of the actor that took that step. Another actor knows of it, and so comes after it,
 * once its clock has this tick or a later one for the actor. */
uint32_t replay_tick(struct replay *replay);
/* What that actor knows of the others. The reference is borrowed. */
struct vector_clock *replay_clock(const struct replay *replay);
