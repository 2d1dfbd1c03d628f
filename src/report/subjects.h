/* Files, datasets or call sites. The weightiest get a row each, the next are folded by the pattern
 * of their names, and the rest share a row. */
#pragma once

#include "analysis/stats.h"

struct subject_query {
    /* FIELD_PATH, FIELD_DATASET or FIELD_ORIGIN. A dataset is told from others by its file too. */
    enum field field;
    size_t most;
    GHashTable *pinned; /* names that get a row however light they are; or NULL */
};

struct subjects {
    /* Each counts one layer, so that nothing counts twice: for a file the lowest that used it, as
     * in `summary`, and otherwise the highest. Folded rows come last. */
    struct table *rows;
    struct table *flows; /* of all layers; see flows.h */
};

/* `stats` must have the query's fields, and FIELD_KIND. */
struct subjects subjects_of(const struct stats *stats, const struct subject_query *query);
