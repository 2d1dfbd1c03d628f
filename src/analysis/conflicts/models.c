#include "analysis/conflicts/models.h"

static enum missing_step missing_order(const struct pair *pair, const struct sight *sight)
{
    if (pair->progress.moments[MODEL_POSIX] <= sight->now)
        return MISSING_NOTHING;
    if (sight->start > sight->now)
        return MISSING_ORDER;
    if (pair->flags[0] & ACCESS_BUFFERED)
        return MISSING_FLUSH;
    return pair->flags[0] & ACCESS_ASYNCHRONOUS ? MISSING_WAIT : MISSING_ORDER;
}

/* One MPI_File_sync cannot serve both sides, even if a rank happened to come late to it. */
static bool is_refreshed(const struct pair *pair, const struct sight *sight, enum model model)
{
    uint64_t group = pair->progress.groups[model - MODEL_SESSION];
    return pair->progress.moments[model] <= sight->refreshed[model] &&
           (!group || group != sight->groups[model]);
}

void models_judge(const struct pair *pair, const struct sight *sight,
                  enum missing_step missing[MODEL_COUNT])
{
    static const struct {
        enum missing_step release, acquire;
    } needs[MODEL_COUNT] = {
        [MODEL_COMMIT] = {MISSING_COMMIT, MISSING_NOTHING},
        [MODEL_SESSION] = {MISSING_CLOSE, MISSING_OPEN},
        [MODEL_MPIIO] = {MISSING_WRITER_SYNC, MISSING_READER_SYNC},
    };
    enum missing_step order = missing_order(pair, sight);
    for (enum model model = 0; model < MODEL_COUNT; model++) {
        bool is_asked = pair->models & 1U << model;
        missing[model] = is_asked ? order : MISSING_NOTHING;
        if (!is_asked || order || !needs[model].release || !(pair->flags[0] & ACCESS_WRITES))
            continue;
        if (pair->progress.moments[model] > sight->now)
            missing[model] = needs[model].release;
        else if (needs[model].acquire && !is_refreshed(pair, sight, model))
            missing[model] = needs[model].acquire;
    }
}
