/* The consistency models: what each needs between two accesses. It follows the replay, to know when
 * each access finished and was published, and what each process has refreshed. */
#pragma once

#include "analysis/conflicts/file_steps.h"
#include "model/happens_before.h"

enum missing_step {
    MISSING_NOTHING,
    MISSING_ORDER,
    MISSING_FLUSH,
    MISSING_WAIT,
    MISSING_COMMIT,
    MISSING_CLOSE,
    MISSING_OPEN,
    MISSING_WRITER_SYNC,
    MISSING_READER_SYNC,
    MISSING_COUNT
};

/* An access, kept for as long as a later one may meet it. */
struct past_access {
    unsigned references;
    uint32_t call, tick;
    uint8_t flags, levels;
    const struct iotrail_process *process;
    size_t actor;
    uint64_t id, group;
    uint64_t last_meeting; /* free for the caller's use */
    int64_t start_ns;
    struct range range;
    struct progress *progress;
};

struct past_access *past_access_ref(struct past_access *access);
void past_access_unref(struct past_access *access);

struct models;

struct models *models_new(struct replay *replay, const struct actors *actors, bool by_timestamps);
void models_free(struct models *models);

/* Each takes the replay's present step. */
struct past_access *models_add_access(struct models *models, const struct iotrail_process *process,
                                      const struct step *step);
void models_follow(struct models *models, const struct iotrail_process *process,
                   const struct step *step);

/* What each model lacks between an earlier access and the one that was just added. */
void models_judge(struct models *models, const struct past_access *earlier,
                  const struct past_access *present, enum missing_step missing[MODEL_COUNT]);
