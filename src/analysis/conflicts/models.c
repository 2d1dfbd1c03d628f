#include "analysis/conflicts/models.h"

/* A point in an actor's life, which may lie ahead: its tick is 0 until then. */
struct moment {
    uint32_t tick;
    unsigned references;
    int64_t ns;
    uint64_t group; /* the collective call, or 0 */
};

/* What an actor knew at some point. */
struct view {
    bool exists;
    struct vector_clock *clock;
    int64_t ns;
    uint64_t group;
};

/* Of one access, or of all that wait in one buffer. */
struct progress {
    struct moment finish; /* counts the references to the whole */
    struct moment *releases[MODEL_COUNT];
};

/* One actor's dealings with one file. */
struct dealings {
    struct moment *next_releases[MODEL_COUNT];
    struct view acquired[MODEL_COUNT];
    struct progress *buffered;
    GHashTable *unfinished; /* of struct progress, by id; or NULL */
    struct dealings *next;  /* of the same actor */
};

struct models {
    struct replay *replay;
    const struct actors *actors;
    bool by_timestamps;
    struct tally dealings;
    struct dealings **first_dealings; /* by actor */
    uint64_t present_file;
    const struct dealings *present;
};

static void moment_unref(struct moment *moment)
{
    if (moment && !--moment->references)
        g_free(moment);
}

static struct progress *progress_ref(struct progress *progress)
{
    progress = progress ? progress : g_new0(struct progress, 1);
    progress->finish.references++;
    return progress;
}

static void progress_unref(void *pointer)
{
    struct progress *progress = pointer;
    if (!progress || --progress->finish.references)
        return;
    for (enum model model = 0; model < MODEL_COUNT; model++)
        moment_unref(progress->releases[model]);
    g_free(progress);
}

struct past_access *past_access_ref(struct past_access *access)
{
    if (access)
        access->references++;
    return access;
}

void past_access_unref(struct past_access *access)
{
    if (!access || --access->references)
        return;
    progress_unref(access->progress);
    g_free(access);
}

struct models *models_new(struct replay *replay, const struct actors *actors, bool by_timestamps)
{
    struct models *models = g_new(struct models, 1);
    *models = (struct models){
        .replay = replay,
        .actors = actors,
        .by_timestamps = by_timestamps,
        .dealings.value_size = sizeof(struct dealings),
        .first_dealings = g_new0(struct dealings *, actors->overview->process_count),
    };
    return models;
}

static void clear_dealings(void *value)
{
    struct dealings *dealings = value;
    for (enum model model = 0; model < MODEL_COUNT; model++) {
        moment_unref(dealings->next_releases[model]);
        vector_clock_unref(dealings->acquired[model].clock);
    }
    progress_unref(dealings->buffered);
    g_clear_pointer(&dealings->unfinished, g_hash_table_unref);
}

void models_free(struct models *models)
{
    tally_clear(&models->dealings, clear_dealings);
    g_free(models->first_dealings);
    g_free(models);
}

static struct dealings *dealings_of(struct models *models, size_t actor, uint64_t file)
{
    struct dealings *dealings = tally_find(&models->dealings, key_with(file, actor));
    if (!dealings) {
        dealings = tally_add(&models->dealings, key_with(file, actor));
        dealings->next = models->first_dealings[actor];
        models->first_dealings[actor] = dealings;
    }
    return dealings;
}

static void reach(struct models *models, struct moment *moment, const struct step *step)
{
    moment->tick = replay_tick(models->replay);
    moment->ns = step->end_ns;
    moment->group = step->group;
}

static void finish(struct models *models, struct dealings *dealings, struct progress *progress,
                   const struct step *step)
{
    reach(models, &progress->finish, step);
    for (enum model model = MODEL_COMMIT; model < MODEL_COUNT; model++) {
        struct moment **next = &dealings->next_releases[model];
        if (!*next)
            *next = g_memdup2(&(struct moment){.references = 1}, sizeof **next);
        progress->releases[model] = *next;
        (*next)->references++;
    }
}

struct past_access *models_add_access(struct models *models, const struct iotrail_process *process,
                                      const struct step *step)
{
    size_t actor = models->actors->actor_of[process->index];
    struct dealings *dealings = dealings_of(models, actor, step->key);
    models->present = dealings;
    models->present_file = step->key;
    if (step->flags & ACCESS_BUFFERED && !dealings->buffered)
        dealings->buffered = progress_ref(NULL);

    struct past_access *access = g_new(struct past_access, 1);
    *access = (struct past_access){
        .references = 1,
        .call = step->call,
        .tick = replay_tick(models->replay),
        .flags = step->flags,
        .levels = (uint8_t)step->detail,
        .process = process,
        .actor = actor,
        .id = step->id,
        .group = step->group,
        .start_ns = turn_ns(step->turn),
        .range = step->range,
        .progress = progress_ref(step->flags & ACCESS_BUFFERED ? dealings->buffered : NULL),
    };
    if (step->flags & ACCESS_UNFINISHED) {
        if (!dealings->unfinished)
            dealings->unfinished = g_hash_table_new_full(NULL, NULL, NULL, progress_unref);
        g_hash_table_insert(dealings->unfinished, GSIZE_TO_POINTER(step->id),
                            progress_ref(access->progress));
    } else if (!(step->flags & ACCESS_BUFFERED)) {
        finish(models, dealings, access->progress, step);
    }
    return access;
}

static void release(struct models *models, struct dealings *dealings, const struct step *step)
{
    if (step->flags & RELEASE_FLUSHES && dealings->buffered) {
        finish(models, dealings, dealings->buffered, step);
        progress_unref(g_steal_pointer(&dealings->buffered));
    }
    /* A program must wait for its transfers before it syncs or closes, recorded or not. */
    if (step->detail && dealings->unfinished) {
        GHashTableIter unfinished;
        g_hash_table_iter_init(&unfinished, dealings->unfinished);
        for (void *progress; g_hash_table_iter_next(&unfinished, NULL, &progress);)
            finish(models, dealings, progress, step);
        g_clear_pointer(&dealings->unfinished, g_hash_table_unref);
    }
    for (enum model model = 0; model < MODEL_COUNT; model++) {
        if (step->detail & 1U << model && dealings->next_releases[model]) {
            reach(models, dealings->next_releases[model], step);
            moment_unref(g_steal_pointer(&dealings->next_releases[model]));
        }
    }
}

static void acquire(struct models *models, struct dealings *dealings, const struct step *step)
{
    for (enum model model = 0; model < MODEL_COUNT; model++) {
        if (!(step->detail & 1U << model))
            continue;
        vector_clock_unref(dealings->acquired[model].clock);
        dealings->acquired[model] = (struct view){
            true, vector_clock_ref(replay_clock(models->replay)), turn_ns(step->turn), step->group};
    }
}

void models_follow(struct models *models, const struct iotrail_process *process,
                   const struct step *step)
{
    size_t actor = models->actors->actor_of[process->index];
    if (step->key == ALL_FILES) {
        for (struct dealings *each = models->first_dealings[actor]; each; each = each->next)
            release(models, each, step);
        return;
    }
    struct dealings *dealings = dealings_of(models, actor, step->key);
    if (step->kind == STEP_RELEASE) {
        release(models, dealings, step);
    } else if (step->kind == STEP_ACQUIRE) {
        acquire(models, dealings, step);
    } else if (dealings->unfinished) {
        void *id = GSIZE_TO_POINTER(step->id);
        struct progress *progress = g_hash_table_lookup(dealings->unfinished, id);
        if (progress)
            finish(models, dealings, progress, step);
        g_hash_table_remove(dealings->unfinished, id);
    }
}

static bool precedes(const struct models *models, size_t actor, const struct moment *moment,
                     const struct view *view)
{
    /* One MPI_File_sync cannot serve both sides, even if a rank happened to come late to it. */
    if (!moment->tick || !view->exists || (moment->group && moment->group == view->group))
        return false;
    return models->by_timestamps ? moment->ns <= view->ns
                                 : moment->tick <= vector_clock_get(view->clock, actor);
}

/* A child that uses a descriptor of its parent's sees what the parent's open saw. */
static const struct view *acquired_by(const struct models *models, size_t actor, enum model model)
{
    const struct view *own = &models->present->acquired[model];
    for (size_t heir = actor; !own->exists; heir = actor) {
        actor = actor_parent(models->actors, heir);
        if (actor == NO_ACTOR)
            break;
        const struct dealings *dealings =
            tally_find(&models->dealings, key_with(models->present_file, actor));
        if (dealings && dealings->acquired[model].exists &&
            dealings->acquired[model].ns <= models->actors->overview->processes[heir]->start_ns)
            return &dealings->acquired[model];
    }
    return own;
}

static enum missing_step missing_order(const struct models *models,
                                       const struct past_access *earlier, const struct view *now)
{
    if (precedes(models, earlier->actor, &earlier->progress->finish, now))
        return MISSING_NOTHING;
    struct moment start = {.tick = earlier->tick, .ns = earlier->start_ns};
    if (!precedes(models, earlier->actor, &start, now))
        return MISSING_ORDER;
    if (earlier->flags & ACCESS_BUFFERED)
        return MISSING_FLUSH;
    return earlier->flags & ACCESS_ASYNCHRONOUS ? MISSING_WAIT : MISSING_ORDER;
}

/* MPI itself orders two accesses in atomic mode. And within one collective call, one rank may move
 * the bytes that another asked for. */
static bool is_left_to_mpi(const struct past_access *a, const struct past_access *b)
{
    return a->group && a->group == b->group && (a->flags & ACCESS_ATOMIC || a->levels != b->levels);
}

void models_judge(struct models *models, const struct past_access *earlier,
                  const struct past_access *present, enum missing_step missing[MODEL_COUNT])
{
    static const struct {
        enum missing_step release, acquire;
    } needs[MODEL_COUNT] = {
        [MODEL_COMMIT] = {MISSING_COMMIT, MISSING_NOTHING},
        [MODEL_SESSION] = {MISSING_CLOSE, MISSING_OPEN},
        [MODEL_MPIIO] = {MISSING_WRITER_SYNC, MISSING_READER_SYNC},
    };
    struct view now = {true, replay_clock(models->replay), present->start_ns, 0};
    enum missing_step order = missing_order(models, earlier, &now);
    for (enum model model = 0; model < MODEL_COUNT; model++) {
        const struct moment *release = earlier->progress->releases[model];
        missing[model] = order;
        if (order || !needs[model].release || !(earlier->flags & ACCESS_WRITES))
            continue;
        if (!precedes(models, earlier->actor, release, &now))
            missing[model] = needs[model].release;
        else if (needs[model].acquire && !precedes(models, earlier->actor, release,
                                                   acquired_by(models, present->actor, model)))
            missing[model] = needs[model].acquire;
    }
    if (is_left_to_mpi(earlier, present))
        missing[MODEL_MPIIO] = MISSING_NOTHING;
}
