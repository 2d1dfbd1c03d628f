/* Where processes hand their clocks to each other: messages, collectives and locks. */
#pragma once

#include "model/happens_before_clock.h"
#include "model/happens_before_log.h"
#include "model/tally.h"

/* A clock ticks only if there is news to pass on, so communication without I/O makes no new ones.
 */
struct party {
    size_t index;
    struct vector_clock *clock;
    uint32_t tick;
    bool has_news;
};

struct exchanges {
    struct clock_space *clocks;
    GHashTable *channels, *collectives; /* those in use, by key */
    GHashTable *messages;               /* by the id of a call that will wait for one */
    struct tally locks;                 /* of struct range_map */
    GSList *woken;                      /* parties that should try their step again */
};

void exchanges_init(struct exchanges *exchanges, size_t party_count);
void exchanges_clear(struct exchanges *exchanges);

/* False if the step must wait for another party's; it will then be among the woken. */
bool exchanges_take_step(struct exchanges *exchanges, struct party *party, const struct step *step,
                         bool may_wait);
void exchanges_wake(struct exchanges *exchanges, GSList **waiting);

/* Returns false, as a step that waits does. */
bool party_wait(struct party *party, GSList **waiting);
void party_give(struct exchanges *exchanges, struct party *party, struct vector_clock **to);
void party_take(struct exchanges *exchanges, struct party *party, struct vector_clock *from);
